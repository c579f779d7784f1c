"""How values, reports and JSON are written for people to read."""
