"""The grid of workspaces and the header above it."""
