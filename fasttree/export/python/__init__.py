"""Writes a tree as a Python module. Start at module.py."""
