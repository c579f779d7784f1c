"""Loads the example tables that ship with the package."""

from fasttree.datasets.melons import watermelon

__all__ = ["watermelon"]
