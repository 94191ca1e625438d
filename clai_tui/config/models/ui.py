"""`[ui]` in config.toml."""

from clai_tui.config.models.values import Settings


class UiSettings(Settings, frozen=True):
    theme: str = "dark"
