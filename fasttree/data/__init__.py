"""Turns any table into codes and floats that kernels can read, and records what they stand for."""
