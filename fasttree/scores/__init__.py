"""The scan, and the single-column metrics."""
