"""Formats values, reports and JSON for people to read."""
