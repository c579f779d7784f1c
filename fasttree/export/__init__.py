"""Writes a tree in other forms, with a file or a folder for each format."""
