"""Binning and counting, which the scan and the grower share."""
