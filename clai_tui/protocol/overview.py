"""Stars, standing problems, the trash, and what happened while nobody looked."""

from datetime import datetime

from msgspec import Struct

from clai_tui.protocol.commands import Command
from clai_tui.protocol.fleet import Card
from clai_tui.protocol.runs import Outcome, Usage

AWAY_SECONDS = 600
"""Whoever has not acted for this long has left."""


class Happening(Struct, frozen=True, kw_only=True):
    """A workspace's runs that ended one way."""

    workspace: str
    outcome: Outcome
    runs: int
    at: datetime
    summary: str
    """Of the last of them, like `at`."""


class Absence(Struct, frozen=True, kw_only=True):
    since: datetime
    long: bool
    """It began over ten minutes ago."""
    outcomes: dict[Outcome, int]
    """How many runs ended each way, the gravest first. Helpers' and skipped runs are left out."""
    happenings: list[Happening]
    """The gravest 200, without the quiet."""
    waiting: int
    spent: Usage


class Problem(Struct, frozen=True, kw_only=True):
    """Something that stays wrong until a person mends it."""

    words: str
    workspace: str | None = None
    section: str | None = None
    """The section of the settings in which it is mended."""
    file: str | None = None
    """Or the file that has the mistake."""
    request: str | None = None
    """Or the request in the inbox."""


class RemovedWorkspace(Struct, frozen=True, kw_only=True):
    id: int
    name: str
    folder: str
    adopted: bool
    at: datetime


class StarWorkspace(Command[None], frozen=True):
    """Star a workspace, or take its star away."""

    workspace: str
    starred: bool = True


class MarkPresent(Command[None], frozen=True):
    """A person acted. With `returned`, or after ten minutes away, the absence that this ends is kept."""

    returned: bool = False


class GetAbsence(Command[Absence], frozen=True):
    """What happened since a person last acted; with `previous`, since they last left."""

    access = "read"

    previous: bool = False


class ListProblems(Command[list[Problem]], frozen=True):
    """Standing problems in full, each with where it is mended."""

    access = "read"


class ListRemovedWorkspaces(Command[list[RemovedWorkspace]], frozen=True):
    """Those whose files are still there, the last removed first."""

    access = "read"


class RestoreWorkspace(Command[Card], frozen=True):
    """Bring back a removed workspace with its history. Its grants and schedules wait in the inbox."""

    id: int
