"""Reads the columns of NumPy, pandas, polars and Arrow tables."""
