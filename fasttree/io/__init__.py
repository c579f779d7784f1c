"""Reads files into dataframes, and writes dataframes to files."""
