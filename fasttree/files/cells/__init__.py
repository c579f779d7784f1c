"""What the text in a column's cells means."""
