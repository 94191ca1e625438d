"""`[hosts.NAME]` in config.toml."""

from clai_tui.config.models.values import Settings


class HostSettings(Settings, frozen=True):
    ssh: str
