"""Holds a fitted tree as frozen arrays, and predicts with it. Start at fitted.py."""
