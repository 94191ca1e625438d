"""Finding a newer clai where this one came from, and installing it the same way."""
