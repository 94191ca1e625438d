"""A temporary fleet on a scripted model."""
