"""`[api]` in config.toml."""

from clai_tui.config.models.values import Settings


class ApiSettings(Settings, frozen=True):
    listen: str | None = None
