"""`[memory.embeddings]` in config.toml."""

from clai_tui.config.models.values import Settings


class EmbeddingSettings(Settings, frozen=True):
    enabled: bool = True
