"""Notes in Markdown files, their index, and recall."""
