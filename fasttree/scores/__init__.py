"""Scores a table's columns against its target, and finds its identifiers and repeated rows."""
