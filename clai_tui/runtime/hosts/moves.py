"""Takes a move through its steps, each recorded before it is taken.

The workspace is held on the machine that it leaves before anything is copied. That hold ends only by putting
it in the trash, or once the other machine has promised that it will never arrive.
"""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import anyio
from msgspec.structs import replace

from clai_tui.config.names import check_name
from clai_tui.protocol import transfers
from clai_tui.protocol.commands import Command, ListWorkspaces
from clai_tui.protocol.errors import ClaiError, Conflict, NotFound, Unavailable, UsageError
from clai_tui.protocol.hosts import LOCAL, CancelMove, MoveWorkspace, PendingMove, host_of
from clai_tui.protocol.moving import Moved
from clai_tui.runtime.signal import Signal
from clai_tui.store.moves import Move
from clai_tui.store.table import new_id

if TYPE_CHECKING:
    from clai_tui.runtime.hosts.feature import Hosts

_FIRST_RETRY, _SLOWEST_RETRY = 0.5, 30
Machine = Callable[[Command[Any]], Awaitable[Any]]


@dataclass
class _Going:
    move: Move
    copied: int = 0
    size: int = 0
    ended: bool = False
    failure: ClaiError | None = None
    """Why it was turned back."""
    scope: anyio.CancelScope = field(default_factory=anyio.CancelScope)
    changed: Signal = field(default_factory=Signal)


class Moves:
    def __init__(self, hosts: Hosts) -> None:
        self._hosts, self._journal = hosts, hosts.services.journal
        self._going: dict[str, _Going] = {}

    def resume(self) -> None:
        for move in self._hosts.records.all():
            self._launch(move)

    def pending(self) -> list[PendingMove]:
        return [
            PendingMove(
                workspace=name,
                to=going.move.to,
                step=going.move.step,
                copied=going.copied,
                size=going.size,
                problem=going.move.problem,
            )
            for name, going in self._going.items()
        ]

    async def move(self, command: MoveWorkspace) -> Moved:
        if not (earlier := self._going.get(command.workspace)):
            move = await self._planned(command)
            if command.workspace in self._going:
                raise Conflict(f"{command.workspace} is being moved already.")
            self._save(move)
            going = self._launch(move)
        elif earlier.move.to != command.to or earlier.move.step == "cancelling":
            raise Conflict(f"A move of {command.workspace} to {earlier.move.to} has not ended yet.")
        else:
            going = earlier
            going.move = replace(going.move, problem=None)
            going.changed.fire()
        await self._outcome(going)
        if going.failure:
            raise going.failure
        assert going.move.moved
        return going.move.moved

    async def cancel(self, command: CancelMove) -> None:
        if not (going := self._going.get(command.workspace)):
            await self._release_foreign(command)
            return
        move = going.move
        if move.step == "unpacking":
            try:
                if not await self._machine(move.to)(transfers.AbandonTransfer(move.id)):
                    move = replace(move, step="closing")
            except (Unavailable, NotFound) as error:
                if not command.force:
                    raise Conflict(f"It may have arrived, so it stays held. {error}") from error
        elif move.step != "closing":
            going.scope.cancel()
        if "closing" in (move.step, going.move.step):
            if not command.force:
                raise Conflict(f"{command.workspace} has arrived. Once the move has ended, move it back.")
            self._end(going)
            return
        self._save(move := replace(move, step="cancelling", problem=None))
        try:
            await self._outcome(self._launch(move))
        except Unavailable:
            if not command.force:
                raise
            self._end(self._going[command.workspace])

    async def _release_foreign(self, command: CancelMove) -> None:
        """Held by a move that another machine began."""
        if not (transfer := self._hosts.holds.transfers.get(command.workspace)):
            raise NotFound(f"{command.workspace} is not being moved.")
        if not command.force:
            raise Conflict("Another machine began this move, and knows if it has arrived. Cancel it there.")
        await self._hosts.here(transfers.CloseTransfer(transfer))

    async def _planned(self, command: MoveWorkspace) -> Move:
        source = host_of(command.workspace) or LOCAL
        name = command.name or command.workspace.rpartition("/")[2]
        check_name(name, "workspace")
        if source == command.to:
            raise UsageError(f"{command.workspace} is there already.")
        await self._machine(source)(ListWorkspaces())  # nothing is begun while either is out of reach
        there = {card.name.rpartition("/")[2] for card in await self._machine(command.to)(ListWorkspaces())}
        if name in there:
            raise UsageError(f'{command.to} has a workspace "{name}" already. Give this one another name.')
        return Move(
            id=new_id(16),
            workspace=command.workspace,
            to=command.to,
            name=name,
            secret_files=command.secret_files,
        )

    async def _outcome(self, going: _Going) -> None:
        """Returns once it has ended, and raises if it has to wait."""
        move = going.move
        await going.changed.until(lambda: going.ended or going.move.problem or going.scope.cancel_called)
        if going.ended:
            return
        if going.move.problem:
            raise Unavailable(f"{going.move.problem} The move of {move.workspace} will go on by itself.")
        raise Conflict(f"Another command has cancelled the move of {move.workspace}.")

    def _launch(self, move: Move) -> _Going:
        if earlier := self._going.get(move.workspace):
            earlier.scope.cancel()
            earlier.changed.fire()
        going = self._going[move.workspace] = _Going(move)
        self._hosts.tasks.start_soon(self._drive, going)
        return going

    async def _drive(self, going: _Going) -> None:
        pause = _FIRST_RETRY
        with going.scope:
            while not going.ended:
                try:
                    await self._step(going)
                except (ClaiError, OSError) as error:
                    going.move = replace(going.move, problem=str(error))
                    with suppress(Unavailable):
                        self._save(going.move)
                    going.changed.fire()
                    with anyio.move_on_after(pause):
                        await going.changed.until(lambda: not going.move.problem)
                    pause = min(2 * pause, _SLOWEST_RETRY)

    async def _step(self, going: _Going) -> None:
        move = going.move
        source, target = self._machine(host_of(move.workspace) or LOCAL), self._machine(move.to)
        if move.step in ("closing", "cancelling"):
            await source(transfers.CloseTransfer(move.id, moved=move.step == "closing"))
            with suppress(ClaiError):  # all that it could leave there is an archive
                await target(transfers.CloseTransfer(move.id))
            self._end(going)
            return
        try:
            if move.step == "copying":
                move = replace(move, step="unpacking", moved=await self._copy(going, source, target))
            else:
                arrived = await target(transfers.UnpackTransfer(move.id, move.name))
                assert move.moved
                notices = (*move.moved.notices, *arrived.notices)
                whole = replace(move.moved, workspace=arrived.workspace, path=arrived.path, notices=notices)
                move = replace(move, step="closing", moved=replace(whole, missing=arrived.missing))
        except Unavailable:
            raise
        except (ClaiError, OSError) as error:
            if move.step == "unpacking" and not await target(transfers.AbandonTransfer(move.id)):
                raise
            going.failure = error if isinstance(error, ClaiError) else ClaiError(str(error))
            move = replace(move, step="cancelling")
        await anyio.lowlevel.checkpoint_if_cancelled()
        self._save(move := replace(move, problem=None))
        going.move = move

    async def _copy(self, going: _Going, source: Machine, target: Machine) -> Moved:
        move = going.move
        await source(transfers.HoldWorkspace(move.id, move.workspace))
        if move.problem:
            going.move = replace(move, problem=None)
            self._save(going.move)
        archive: tuple[Moved, int] = await source(
            transfers.PackTransfer(move.id, move.workspace, move.secret_files)
        )
        packed, going.size = archive
        for going.copied in range(0, going.size, transfers.PART_BYTES):  # noqa: B020
            data = await source(transfers.ReadTransfer(move.id, going.copied))
            await target(transfers.WriteTransfer(move.id, going.copied, data))
        going.copied = going.size
        return packed

    def _machine(self, name: str) -> Machine:
        return self._hosts.here if name == LOCAL else lambda command: self._hosts.named(name).call(command)

    def _save(self, move: Move) -> None:
        with self._journal.transaction():
            self._hosts.records.save(move)
        self._hosts.restate()

    def _end(self, going: _Going) -> None:
        with self._journal.transaction():
            self._hosts.records.delete(going.move)
        self._going.pop(going.move.workspace, None)
        going.ended = True
        going.scope.cancel()
        going.changed.fire()
        self._hosts.restate()
