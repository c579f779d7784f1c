"""Kernels that turn the counts of a scan into its scores."""
