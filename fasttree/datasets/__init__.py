"""Example tables."""

from fasttree.datasets.melons import watermelon

__all__ = ["watermelon"]
