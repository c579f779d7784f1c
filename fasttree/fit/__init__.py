"""A whole fit, from weighing the rows to pruning. Start at pipeline.py."""
