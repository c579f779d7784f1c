"""Kernels that put a tree's nodes in order and send rows down it."""
