"""Stands before the real numba on the path while the tests run on built kernels."""

raise ImportError("The kernels are built, so nothing may compile.")
