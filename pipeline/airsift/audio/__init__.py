"""Bytes to 16 kHz mono blocks on a true timeline."""
