"""The keys of the TOML files, as types."""
