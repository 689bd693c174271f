"""Classifiers and the model file. Arrays in, arrays out."""
