"""Declares kernels, finds their machine code, and calls it."""
