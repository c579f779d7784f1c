"""Kernels that prune a tree or shrink its estimates."""
