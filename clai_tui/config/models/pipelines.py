"""`[[pipelines.NAME]]` in config.toml."""

from clai_tui.config.models.values import Settings


class Step(Settings, frozen=True):
    name: str
    prompt: str
    model: str | None = None
    agent: str | None = None
