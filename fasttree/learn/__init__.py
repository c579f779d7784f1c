"""The algorithms, and the one builder that grows them all."""
