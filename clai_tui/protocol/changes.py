"""What runs changed in their workspaces' files, and undoing it."""

from typing import Literal

from msgspec import Struct

from clai_tui.protocol.commands import Command

ChangeKind = Literal["added", "modified", "deleted"]


class FileChange(Struct, frozen=True):
    path: str
    """Within the workspace. A folder's ends in a slash."""
    change: ChangeKind
    doubt: str | None = None
    """Why it cannot be told apart from somebody else's change."""
    patch: str = ""
    """In git's format, with secrets masked and control characters spelled out."""


class PathNote(Struct, frozen=True):
    path: str
    reason: str


class Changes(Struct, frozen=True):
    run: str
    """A run's id, or an undo's."""
    workspace: str
    files: tuple[FileChange, ...] = ()
    not_covered: tuple[PathNote, ...] = ()
    """Paths that were seen to change, but of which there is no copy."""
    warnings: tuple[str, ...] = ()
    coverage: str = ""
    """What is never recorded, in words."""
    undone_by: str | None = None
    """The latest undo of it."""


class Undone(Struct, frozen=True):
    run: str
    id: str | None
    """Undo this id to take the undo back. None if no file was touched."""
    restored: tuple[str, ...] = ()
    changed_since: tuple[str, ...] = ()
    doubtful: tuple[PathNote, ...] = ()
    """Left alone for want of `doubtful`."""
    failed: tuple[PathNote, ...] = ()
    not_covered: tuple[PathNote, ...] = ()
    warnings: tuple[str, ...] = ()
    coverage: str = ""


class ShowChanges(Command[Changes], frozen=True):
    """What a run and its helpers, or an undo, changed in the workspace's files."""

    access = "read"

    run: str
    patches: bool = True
    paths: tuple[str, ...] = ()
    """Only these files, and what is in these folders."""


class LastChanges(Command[Changes | None], frozen=True):
    """The changes, without patches, of the last run that changed the workspace's files."""

    access = "read"

    workspace: str


class UndoRun(Command[Undone], frozen=True):
    """Put back what a run, or an undo, changed. Files that were changed since are left alone."""

    run: str
    doubtful: bool = False
    """Also undo the changes that cannot be told apart from somebody else's."""
