"""A slow, plain implementation to check fasttree against. It imports nothing from fasttree."""
