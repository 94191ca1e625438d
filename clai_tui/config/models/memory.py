"""`[memory]` in config.toml and workspace.toml."""

from typing import Annotated

from msgspec import Meta

from clai_tui.config.models.embeddings import EmbeddingSettings
from clai_tui.config.models.values import BadValue, Settings


class MemorySettings(Settings, frozen=True):
    """Unset in a workspace: as in config.toml."""

    inject: bool | None = None
    """Whether relevant notes are put before a prompt. By default they are."""
    max_entries: Annotated[int, Meta(ge=0, le=100)] | None = None
    """Notes for one run; by default 3."""
    max_tokens: Annotated[int, Meta(ge=0, le=100_000)] | None = None
    """For all of them; by default 1000."""

    def over(self, below: MemorySettings) -> MemorySettings:
        pairs = ((getattr(self, key), getattr(below, key)) for key in MemorySettings.__struct_fields__)
        return MemorySettings(*(lower if own is None else own for own, lower in pairs))


DEFAULTS = MemorySettings(inject=True, max_entries=3, max_tokens=1000)


class HomeMemorySettings(MemorySettings, frozen=True):
    embeddings: EmbeddingSettings = EmbeddingSettings()


class WorkspaceMemorySettings(MemorySettings, frozen=True):
    pools: tuple[str, ...] = ()
    """Workspaces that name the same pool recall each other's notes."""

    def __post_init__(self) -> None:
        if not all(pool.strip() for pool in self.pools):
            raise BadValue("pools", "a pool needs a name")
