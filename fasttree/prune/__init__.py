"""Each way of pruning takes a Tree and returns a smaller one."""
