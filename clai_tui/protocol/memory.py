"""A workspace's notes, and recall."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct

from clai_tui.protocol.commands import Command

LONGEST_FACT = 20_000
LONGEST_QUERY = 20_000


class NoteInfo(Struct, frozen=True, kw_only=True):
    workspace: str
    path: str
    """Relative to that workspace's folder."""
    title: str
    date: datetime
    excerpt: str


class RecalledNote(NoteInfo, frozen=True, kw_only=True):
    score: float
    relevant: bool
    """Sure enough to be given to a run with this prompt."""


class NotePage(Struct, frozen=True):
    notes: list[NoteInfo]
    total: int


class Note(Struct, frozen=True):
    workspace: str
    path: str
    text: str
    """With its front matter."""


class RemovedNote(Struct, frozen=True):
    path: str
    kept_as: str | None


class MemorySync(Struct, frozen=True):
    workspace: str
    notes: int
    changed: int
    removed: int
    skipped: dict[str, str]
    """Why, by path."""
    unembedded: int
    """Passages that only their words can find."""


class IndexStatus(Struct, frozen=True):
    state: Literal["off", "idle", "indexing", "downloading", "loading", "embedding", "ready", "unavailable"]
    model: str
    done: int = 0
    total: int = 0
    """Notes when indexing, bytes when downloading, passages when embedding."""
    problem: str | None = None
    """Why recall is by keywords alone for now."""


class WorkspaceMemory(Struct, frozen=True):
    workspace: str
    folder: str
    notes: int
    inject: bool
    max_entries: int
    max_tokens: int
    pools: tuple[str, ...]
    shared_with: list[str]
    problem: str | None
    """Why notes cannot be written."""
    index: IndexStatus


class Recall(Command[list[RecalledNote]], frozen=True):
    """Search the memory of a workspace and of its pools, best first."""

    access = "read"

    query: Annotated[str, Meta(max_length=LONGEST_QUERY)]
    workspace: str = "default"
    limit: Annotated[int, Meta(ge=1, le=1000)] = 5


class ListNotes(Command[NotePage], frozen=True):
    """A workspace's own notes, newest first."""

    access = "read"

    workspace: str
    offset: Annotated[int, Meta(ge=0, le=2**53)] = 0
    limit: Annotated[int, Meta(ge=1, le=100_000)] = 50


class ShowNote(Command[Note], frozen=True):
    """A note's whole text."""

    access = "read"

    workspace: str
    path: str


class AddNote(Command[Note], frozen=True):
    """Keep a lasting fact, as `remember` does."""

    access = "run"

    workspace: str
    text: Annotated[str, Meta(max_length=LONGEST_FACT)]


class RemoveNote(Command[RemovedNote], frozen=True):
    """Move a note to `memory/.history/`; with `forever`, delete it and its earlier versions."""

    workspace: str
    path: str
    forever: bool = False


class SyncMemory(Command[list[MemorySync]], frozen=True):
    """Returns once the index matches the files, of one workspace or of all. `rebuild` starts from nothing."""

    access = "run"

    workspace: str | None = None
    rebuild: bool = False


class GetIndexStatus(Command[IndexStatus], frozen=True):
    """What the index and the embedding model are doing. It never waits, so it suits a progress bar."""

    access = "read"


class ShowMemory(Command[WorkspaceMemory], frozen=True):
    """A workspace's memory settings in effect, with the state of its notes."""

    access = "read"

    workspace: str
