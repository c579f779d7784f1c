"""Surveys columns of text, and converts them to the numbers or dates that they spell."""
