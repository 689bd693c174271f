"""Samples to arrays: frames, the features of both papers, region growing. Pure functions."""
