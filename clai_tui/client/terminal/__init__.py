"""The user's own CLI or shell, opened in a workspace."""
