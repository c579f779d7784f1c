"""Writes a tree as an HTML page. Start at document.py."""
