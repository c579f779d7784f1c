"""Saves a tree as JSON, and reads it back. docs/saved-models.md describes the format."""
