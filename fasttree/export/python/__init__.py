"""A tree as a Python module. Start at module.py."""
