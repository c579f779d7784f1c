"""Turns kernels into machine code. Only this package imports numba."""
