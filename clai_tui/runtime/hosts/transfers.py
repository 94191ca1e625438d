"""This machine's side of a move, as the one that a workspace leaves or arrives at."""

import os
import shutil
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import anyio
from anyio.to_thread import run_sync

from clai_tui.config.paths import SETTINGS_FOLDER
from clai_tui.protocol import transfers
from clai_tui.protocol.commands import RemoveWorkspace
from clai_tui.protocol.errors import Conflict
from clai_tui.protocol.moving import ExportWorkspace, ImportWorkspace, Moved
from clai_tui.runtime.moving import transfers as archives
from clai_tui.runtime.moving.files import check_room

if TYPE_CHECKING:
    from clai_tui.runtime.hosts.feature import Hosts

_FORGOTTEN_SECONDS = 7 * 86400
"""Then an archive goes, as its move may have been cancelled while this machine was out of reach."""


class Transfers:
    def __init__(self, hosts: Hosts) -> None:
        self._hosts, self._services = hosts, hosts.services
        self._paths = hosts.services.config.paths
        self._turn = anyio.Lock()
        """A step that is asked for again may find its first attempt still at work."""

    async def pack(self, command: transfers.PackTransfer) -> tuple[Moved, int]:
        async with self._turn:
            file = self._fresh(command.transfer)
            export = ExportWorkspace(command.workspace, str(file), command.secret_files)
            return await archives.export(self._services, export), file.stat().st_size

    async def read(self, command: transfers.ReadTransfer) -> bytes:
        def read() -> bytes:
            with self._present(command.transfer).open("rb") as file:
                return os.pread(file.fileno(), transfers.PART_BYTES, command.offset)

        return await run_sync(read)

    async def write(self, command: transfers.WriteTransfer) -> None:
        def write() -> None:
            path = self._present(command.transfer) if command.offset else self._fresh(command.transfer)
            check_room(path.parent, len(command.data))
            with path.open("ab") as file:
                if file.tell() != command.offset:
                    raise Conflict("A part of the archive is missing.")
                file.write(command.data)

        async with self._turn:
            await run_sync(write)

    async def unpack(self, command: transfers.UnpackTransfer) -> Moved:
        async with self._turn:
            if self._marks(command.transfer):
                return Moved(workspace=command.name, path=str(self._paths.workspaces / command.name))
            arrival = ImportWorkspace(str(self._present(command.transfer)), command.name)
            moved = await archives.import_(self._services, arrival, _mark(command.transfer))
            await run_sync(os.sync)  # the other machine is about to give up its copy
            self._drop(command.transfer)
            return moved

    async def abandon(self, command: transfers.AbandonTransfer) -> bool:
        async with self._turn:
            self._drop(command.transfer)
            return not self._marks(command.transfer)

    async def close(self, command: transfers.CloseTransfer) -> None:
        holds = self._hosts.holds
        async with self._turn:
            self._drop(command.transfer)
            for mark in self._marks(command.transfer):
                mark.unlink()
            for workspace in [name for name, held in holds.transfers.items() if held == command.transfer]:
                if command.moved and os.path.lexists(self._paths.workspaces / workspace):
                    del holds.transfers[workspace]  # the record and the scheduler still hold it
                    try:
                        await self._hosts.here(RemoveWorkspace(workspace))
                    finally:
                        holds.transfers[workspace] = command.transfer
                holds.release(workspace)
                self._hosts.restate()

    def _marks(self, transfer: str) -> list[Path]:
        """One if it has arrived, whatever it has been renamed to since."""
        return list(self._paths.workspaces.glob(f"[!.]*/{SETTINGS_FOLDER}/{_mark(transfer)}"))

    def _folder(self, transfer: str) -> Path:
        return self._paths.state / "transfers" / transfer

    def _drop(self, transfer: str) -> None:
        shutil.rmtree(self._folder(transfer), ignore_errors=True)

    def _fresh(self, transfer: str) -> Path:
        self._drop(transfer)
        for other in self._folder(transfer).parent.glob("*"):
            with suppress(OSError):
                if other.stat().st_mtime < time.time() - _FORGOTTEN_SECONDS:
                    self._drop(other.name)
        self._folder(transfer).mkdir(parents=True)
        return self._folder(transfer) / "archive"

    def _present(self, transfer: str) -> Path:
        if not (file := self._folder(transfer) / "archive").exists():
            raise Conflict("The archive of this move is gone.")
        return file


def _mark(transfer: str) -> str:
    return f"arrived-{transfer}"
