"""Reads files into dataframes."""
