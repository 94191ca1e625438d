"""What the runtime and the worker tell each other, as one line of JSON each."""

from msgspec import Struct, field

from clai_tui.config.models.embeddings import EmbeddingSettings
from clai_tui.memory.records import Remote


class Load(Struct):
    """The first line."""

    settings: EmbeddingSettings
    remote: Remote | None = None
    files: tuple[str, str] | None = None
    """The weights and the tokenizer. With neither these nor a server, the worker only fetches them."""


class Embed(Struct, tag=True):
    file: str
    most: int
    id: int = 0


class Find(Struct, tag=True):
    query: str
    files: dict[str, str]
    """By workspace."""
    id: int = 0


class Answer(Struct, omit_defaults=True):
    id: int = 0
    """0 for news of the loading: progress, then an error or nothing."""
    error: str | None = None
    download: tuple[int, int] | None = None
    files: tuple[str, str] | None = None
    tokens: int = 0
    """What a server charges for."""
    embedded: int = 0
    left: int = 0
    similar: dict[str, list[tuple[int, int, int, float]]] = field(default_factory=dict)
    damaged: list[str] = field(default_factory=list)
