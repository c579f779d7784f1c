"""A Tree as JSON, and back. docs/saved-models.md describes the format."""
