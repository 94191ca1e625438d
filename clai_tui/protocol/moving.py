"""Copying, renaming, exporting and importing workspaces."""

from msgspec import Struct

from clai_tui.protocol.commands import Command


class Moved(Struct, frozen=True, kw_only=True):
    workspace: str
    path: str
    """The workspace's folder, or for an export the archive."""
    files: int = 0
    size: int = 0
    """Of the files, in bytes."""
    runs: int = 0
    notices: tuple[str, ...] = ()
    """What was left out or changed on the way."""
    missing: tuple[str, ...] = ()
    """What an imported workspace needs and this machine lacks."""


class ForkWorkspace(Command[Moved], frozen=True):
    """Copy a workspace's settings, files and memory, without its history and with its schedules paused."""

    workspace: str
    name: str


class RenameWorkspace(Command[Moved], frozen=True):
    """History, schedules, spending and `after` references follow. A `Conflict` while a run is unfinished."""

    workspace: str
    name: str


class ExportWorkspace(Command[Moved], frozen=True):
    """Write an archive to `path` on the runtime's machine: a new file, or a named pipe that has a reader."""

    workspace: str
    path: str
    secret_files: bool = False
    """Include the files in which one of clai's secrets is found."""


class ImportWorkspace(Command[Moved], frozen=True):
    """Make a workspace from the archive or named pipe at `path`. Its grants wait in the inbox."""

    path: str
    name: str | None = None
    """By default, the name it was exported under."""
