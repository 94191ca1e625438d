"""The steps of a move, as each of the two machines is asked for them. Any step may be repeated."""

from typing import Annotated

from msgspec import Meta

from clai_tui.protocol.artifacts import Position
from clai_tui.protocol.commands import Command
from clai_tui.protocol.moving import Moved

PART_BYTES = 1 << 20
TransferId = Annotated[str, Meta(pattern="^[a-z0-9]{16}$")]


class HoldWorkspace(Command[None], frozen=True):
    """Start no run or schedule in it and refuse changes, until the transfer is closed."""

    transfer: TransferId
    workspace: str


class PackTransfer(Command[tuple[Moved, int]], frozen=True):
    """Export a workspace for `ReadTransfer`. Returns what the archive holds, and its size."""

    transfer: TransferId
    workspace: str
    secret_files: bool = False


class ReadTransfer(Command[bytes], frozen=True):
    """A megabyte of the archive."""

    transfer: TransferId
    offset: Position


class WriteTransfer(Command[None], frozen=True):
    """Add to the archive that is arriving. Offset 0 begins it anew."""

    transfer: TransferId
    offset: Position
    data: bytes


class UnpackTransfer(Command[Moved], frozen=True):
    """Import the archive that has arrived, once."""

    transfer: TransferId
    name: str


class AbandonTransfer(Command[bool], frozen=True):
    """Make sure that it never arrives. False if it has arrived already."""

    transfer: TransferId


class CloseTransfer(Command[None], frozen=True):
    """Drop the archive, and end the hold: with `moved`, by putting the workspace in the trash."""

    transfer: TransferId
    moved: bool = False
