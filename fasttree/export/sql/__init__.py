"""Writes a tree as an SQL query. Start at query.py."""
