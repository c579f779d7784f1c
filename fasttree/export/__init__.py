"""A tree in other forms, one file per format."""
