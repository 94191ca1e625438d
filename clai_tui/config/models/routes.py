"""`[[routes]]` in config.toml."""

from clai_tui.config.models.values import Settings


class Route(Settings, frozen=True):
    match: str
    model: str
