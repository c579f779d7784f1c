"""Tables that come in parts: batches of a file, or the partitions of a Dask DataFrame."""
