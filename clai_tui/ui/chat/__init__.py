"""A workspace's timeline and the composer under it."""
