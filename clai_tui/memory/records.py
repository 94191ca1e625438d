"""What the index answers with."""

from collections.abc import Collection
from datetime import datetime
from typing import Literal

from msgspec import Struct

FOLDER = "memory"
RUNS = "memory/runs/"
SUFFIXES = (".md", ".markdown", ".txt")


class Hit(Struct, frozen=True):
    workspace: str
    path: str
    """Relative to the workspace, such as `memory/runs/x.md`."""
    score: float
    excerpt: str
    """At most 600 characters."""
    date: datetime
    relevant: bool
    """Sure enough to give to a run that did not ask."""
    title: str = ""


class Excluded(Struct, frozen=True):
    """Notes to leave out: by source, and by the `run` or `schedule` in their front matter."""

    paths: Collection[str] = ()
    """Those of other workspaces are written `WORKSPACE:PATH`."""
    runs: Collection[str] = ()
    schedule: str | None = None

    def in_other(self, workspace: str) -> Excluded:
        own = {path.partition(":")[2] for path in self.paths if path.startswith(f"{workspace}:")}
        return Excluded(own, self.runs, self.schedule)

    def covers(self, path: str, run: str, schedule: str) -> bool:
        return path in self.paths or run in self.runs or schedule == self.schedule


class Listed(Struct, frozen=True):
    path: str
    title: str
    date: datetime
    excerpt: str


class Page(Struct, frozen=True):
    notes: list[Listed]
    total: int


class Synced(Struct, frozen=True):
    notes: int
    changed: int
    removed: int
    skipped: dict[str, str]
    """Why, by path: links, and files that cannot be read as text."""
    unembedded: int = 0
    """Passages that only their words can find."""


class Status(Struct, frozen=True):
    state: Literal["off", "idle", "indexing", "downloading", "loading", "embedding", "ready", "unavailable"]
    model: str
    done: int = 0
    total: int = 0
    """Notes when indexing, bytes when downloading, passages when embedding."""
    problem: str | None = None
    """Why recall is by keywords alone for now."""


class Remote(Struct, frozen=True):
    """An OpenAI-compatible server."""

    base_url: str
    query: str = ""
    key: str | None = None
    local: bool = False
    """On this machine or a private network, so that no proxy sees the notes."""
