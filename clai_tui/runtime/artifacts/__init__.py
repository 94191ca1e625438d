"""A workspace's files. Agents wrote them, so no name and no content is trusted. All of it blocks."""
