"""The TOML files, paths and secrets."""
