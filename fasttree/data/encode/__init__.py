"""Turns a column of text, numbers or times into the codes or floats that kernels read."""
