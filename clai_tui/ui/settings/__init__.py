"""Forms that edit the settings files."""
