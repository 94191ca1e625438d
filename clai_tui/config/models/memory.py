"""`[memory]` in config.toml and workspace.toml."""

from clai_tui.config.models.embeddings import EmbeddingSettings
from clai_tui.config.models.values import Settings


class MemorySettings(Settings, frozen=True):
    """Unset in a workspace: as in config.toml."""

    inject: bool | None = None
    max_entries: int | None = None


class HomeMemorySettings(MemorySettings, frozen=True):
    embeddings: EmbeddingSettings = EmbeddingSettings()
