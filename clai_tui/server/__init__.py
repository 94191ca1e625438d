"""The HTTP API over the runtime."""
