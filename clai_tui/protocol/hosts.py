"""Other machines in the Fleet."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from clai_tui.protocol.commands import Command
from clai_tui.protocol.moving import Moved

LOCAL = "local"
"""This machine, where a host is asked for."""
HOST_HEADER = "Clai-Host"
"""Sends any command to that host. With `LOCAL`, no host is asked."""


def host_of(name: str) -> str | None:
    """Of a workspace or an id, as this machine writes it."""
    host, slash, _ = name.partition("/")
    return host if slash else None


class HostInfo(Struct, frozen=True, kw_only=True):
    name: str
    ssh: str
    state: Literal["connected", "slow", "connecting", "stale"]
    """A slow one has not yet answered a list of all machines, which went on without it."""
    version: str | None
    workspaces: int
    stale_since: datetime | None
    problem: str | None


class PendingMove(Struct, frozen=True, kw_only=True):
    workspace: str
    to: str
    step: str
    copied: int
    """Bytes of its archive."""
    size: int
    problem: str | None


class ListHosts(Command[list[HostInfo]], frozen=True):
    """The hosts, as they stand; none is waited for."""

    access = "read"


class AddHost(Command[HostInfo], frozen=True):
    """Connect, and save the host if that works. With `offline`, save it untested."""

    name: str
    ssh: str
    clai: str = "clai"
    offline: bool = False
    ssh_agent: str | None = None
    """The socket of an ssh agent, to use in place of the one that the runtime was started with."""


class ConnectHost(Command[HostInfo], frozen=True):
    """Try now, and start its runtime if that is stopped."""

    name: str
    ssh_agent: str | None = None


class RemoveHost(Command[None], frozen=True):
    """Take it out of the Fleet. Its work goes on."""

    name: str


class MoveWorkspace(Command[Moved], frozen=True):
    """Move it to the host `to`, or to "local". A move that is cut short goes on by itself."""

    workspace: str
    to: str
    name: str | None = None
    secret_files: bool = False
    """Include the files in which one of clai's secrets is found."""


class CancelMove(Command[None], frozen=True):
    """Give a workspace back to the machine that it was leaving, unless it has arrived."""

    workspace: str
    force: bool = False
    """Do so although a machine cannot be asked: on your word that it will not run on both."""


class ListMoves(Command[list[PendingMove]], frozen=True):
    """The moves that this machine began and has not finished."""

    access = "read"
