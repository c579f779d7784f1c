"""The records, criteria and sorting that the other kernels share."""
