"""From a file and its options to the table that a scan, a fit or a prediction takes."""
