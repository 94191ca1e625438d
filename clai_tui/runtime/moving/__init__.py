"""Forking, renaming, exporting and importing workspaces."""
