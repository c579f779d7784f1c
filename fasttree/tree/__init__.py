"""The frozen tree and its predictions."""
