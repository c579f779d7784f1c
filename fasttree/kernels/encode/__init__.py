"""Kernels that turn text, objects and whole rows into integers."""
