"""Searches for a whole tree, instead of taking one split at a time. Start at searching.py."""
