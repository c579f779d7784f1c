"""Bins cells and counts histograms, for both the scan and the grower."""
