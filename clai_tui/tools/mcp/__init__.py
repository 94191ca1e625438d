"""MCP servers that agents use. Modules that import the SDK are loaded on first use."""
