"""The grower, its in-memory back end, and the algorithms as records. Start at grower.py."""
