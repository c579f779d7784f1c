"""Kernels that put cells in bins and count them."""
