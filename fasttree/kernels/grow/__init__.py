"""Kernels that split a batch of large nodes, and that grow the subtrees of small ones."""
