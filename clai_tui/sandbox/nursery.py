"""A sandbox that is built once and forks a cell for each command, which saves most of a step's time."""

import os
import re
import select
import signal
import socket
import sys
from collections.abc import Sequence
from contextlib import ExitStack, suppress

import anyio

from clai_tui.sandbox import bubblewrap
from clai_tui.sandbox.bare_access import bare_access, python_needs
from clai_tui.sandbox.bubblewrap import Builder, Recipe
from clai_tui.sandbox.cell import Cell, SpawnedCell, StartFailed, helper_command
from clai_tui.sandbox.mounts import Mount, lay_out
from clai_tui.sandbox.pathwalk import upwards
from clai_tui.sandbox.placeholders import Placeholders
from clai_tui.sandbox.syscalls import LANDLOCK_CREATE_RULESET, syscall

_CAPABILITIES = ("CAP_SYS_ADMIN", "CAP_NET_ADMIN", "CAP_SETPCAP", "CAP_DAC_READ_SEARCH")
_MOST_MOUNTS = 20_000
_SITE = "/.sandbox"
_ASK_VERSION, _LANDLOCK_WITH_SOCKETS = 1, 9


def kernel_scopes_sockets() -> bool:
    """Whether Landlock can keep a command from the Unix sockets that were made outside it."""
    if sys.platform != "linux":
        return False
    return syscall(LANDLOCK_CREATE_RULESET, 0, 0, _ASK_VERSION) >= _LANDLOCK_WITH_SOCKETS


class Nursery:
    """Serves one command at a time."""

    def __init__(self, program: str, recipe: Recipe, placeholders: Placeholders, own_sockets: bool) -> None:
        bubblewrap.check_count(recipe.mounts, _MOST_MOUNTS)
        self.recipe = recipe
        self.made_at = anyio.current_time()
        self._inner = _inner_mounts(recipe.mounts)
        self._next: _ForkedCell | None = None
        self._changes = select.poll()
        self._is_spoilt = False
        outer = [mount for mount in recipe.mounts if mount.path not in self._inner]
        network = "host-network" if recipe.host_network else "own-network"
        sockets = "own-sockets" if own_sockets else "no-sockets"
        python = lay_out(bare_access(python_needs()), placeholders).mounts
        builder = Builder(_CAPABILITIES, python, _SITE, own_sockets)
        with ExitStack() as stack:
            wrapper, inherited = bubblewrap.command_line(
                program, outer, "/", recipe.shared_memory, recipe.host_network, stack, builder
            )
            helper = [*helper_command("nursery"), _SITE, network, sockets, *map(str, recipe.ports)]
            self._parent = _Parent([*wrapper, *helper], inherited, "/", contained=True)

    @property
    def is_intact(self) -> bool:
        """A mount falls away when its path is replaced, and the new file may get the old one's inode."""
        self._is_spoilt = self._is_spoilt or bool(self._changes.poll(0))
        return not (self._is_spoilt or (self._next and self._next.is_gone)) and self._parent.is_idle

    async def cell(self) -> Cell:
        """Raises `StartFailed`."""
        self._parent.is_busy = True
        if self._next is None:
            await self._build()
        cell, self._next = self._next or _ForkedCell(self._parent), None
        return cell

    def fork_next(self) -> bool:
        """Make the next command's cell while the model answers. False if there can be none."""
        if self.is_intact:
            with suppress(OSError):
                self._next = _ForkedCell(self._parent)
        return self._next is not None

    async def aclose(self) -> None:
        await self._parent.aclose()
        if self._next:
            await self._next.aclose()

    async def _build(self) -> None:
        mounts = (f"{m.kind} {m.identity[0]}:{m.identity[1]} {m.path}" for m in self._inner.values())
        with suppress(ConnectionError):  # it will say why
            await self._parent.send([self.recipe.folder, *mounts])
        await self._parent.ready()
        table = self._parent.mount_table
        self._changes.register(table, select.POLLPRI)
        with open(table, "rb", closefd=False) as lines:
            made = {_unescaped(line.split(b" ")[4]) for line in lines}
        for mount in self.recipe.mounts:
            if mount.kind != "link" and mount.path not in made:
                raise StartFailed(f"{mount.path} was replaced just now")


class _Parent(SpawnedCell):
    is_busy = False
    """From when a cell is handed out until it is known to have ended."""

    _is_killed = False

    @property
    def is_idle(self) -> bool:
        return not (self.is_busy or self._is_killed) and self.alive

    @property
    def mount_table(self) -> int:
        assert self.proc is not None
        return self.proc

    def kill(self) -> None:
        self._is_killed = True
        super().kill()

    def fork(self, channel: int, output: int) -> None:
        socket.send_fds(self._channel, [b"+"], [channel, output])


class _ForkedCell(Cell):
    def __init__(self, parent: _Parent) -> None:
        self._parent = parent
        with self._connecting() as (channel, output):
            parent.fork(channel, output)

    @property
    def is_gone(self) -> bool:
        """Even while it waits, it is the kernel's first choice when memory runs out."""
        channel = select.poll()
        channel.register(self._channel, select.POLLHUP)
        return bool(channel.poll(0))

    async def ended(self) -> int:
        await anyio.wait_readable(self._channel)
        with suppress(ConnectionError):
            if code := self._channel.recv(1):
                self._parent.is_busy = False
                return code[0]
        return 128 + signal.SIGKILL

    def kill(self) -> None:
        self._parent.kill()

    async def _end(self) -> None:
        if self._parent.is_busy:
            await self._parent.stop()
            await self._drain()


def _inner_mounts(mounts: Sequence[Mount]) -> dict[str, Mount]:
    """Those that only pin or close a part of a writable folder. The nursery makes them in linear time."""
    by_path = {mount.path: mount for mount in mounts}
    inner, holders = {}, set()
    for mount in mounts:
        above = next(
            (by_path[path] for path in upwards(os.path.dirname(mount.path)) if path in by_path), mount
        )
        if above is not mount:
            holders.add(above.path)
            if above.kind == "write" and above.source == above.path and _is_in_place(mount):
                inner[mount.path] = mount
    # A mount is made read-only with all that is below it.
    return {path: mount for path, mount in inner.items() if mount.kind == "write" or path not in holders}


def _is_in_place(mount: Mount) -> bool:
    return mount.kind in ("read", "write") and mount.source == mount.path


def _unescaped(path: bytes) -> str:
    return os.fsdecode(re.sub(rb"\\([0-7]{3})", lambda octal: bytes([int(octal[1], 8)]), path))
