"""Turns a file and its options into the table that a scan, a fit or a prediction takes."""
