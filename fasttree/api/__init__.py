"""Where scans and fits begin. They are kept apart, so that a scan does not import the grower."""
