"""The ways of pruning. Each takes a FittedTree and returns a smaller one."""
