"""Turns any table into integer codes and floats that kernels can read, with their meanings."""
