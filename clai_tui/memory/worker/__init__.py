"""The process that holds the embedding model and the vectors, and takes their memory with it."""
