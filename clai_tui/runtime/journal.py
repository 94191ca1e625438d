"""Record, then act: a change is committed with its events before anyone hears of it."""

import logging
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import anyio
import msgspec
from msgspec.structs import replace

from clai_tui.protocol.errors import Unavailable
from clai_tui.protocol.events import DurableEvent, MessageAdded, RequestChanged, RunChanged
from clai_tui.protocol.inbox import Request
from clai_tui.protocol.messages import Message, Part, Role
from clai_tui.protocol.runs import Run
from clai_tui.runtime.clock import Clock
from clai_tui.runtime.signal import Signal
from clai_tui.store.database import is_out_of_space
from clai_tui.store.store import Store

_RETRY_SECONDS = 1
log = logging.getLogger(__name__)


class DiskFull(Unavailable):
    """Nothing of the transaction was kept."""


class Journal:
    def __init__(self, store: Store, clock: Clock) -> None:
        self.store = store
        self.clock = clock
        self.reactors: list[Callable[[DurableEvent], None]] = []
        """Called inside the event's transaction, so what they write is committed with it or not at all."""
        self.listeners: list[Callable[[DurableEvent], None]] = []
        """Called once the event is committed. They must not write: that would reorder events."""
        self.problem: str | None = None
        self._problem_changed = Signal()
        self.problem_listeners: list[Callable[[], None]] = [self._problem_changed.fire]
        """Called when `problem` comes or goes."""
        self._open = False
        self._stuck = 0
        """Writes that wait for space. A smaller one that fits meanwhile does not end the problem."""
        self._after_commit: list[Callable[[], object]] = []
        self._after_rollback: list[Callable[[], object]] = []

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Joins the transaction around it, if any. Never await inside. Raises `DiskFull`."""
        if self._open:
            yield
            return
        db = self.store.db
        changes = db.total_changes
        actions = self._after_commit = []
        self._after_rollback = []
        self._open = True
        try:
            db.execute("BEGIN IMMEDIATE")
            yield
            db.execute("COMMIT")
            self._after_rollback = []
        except sqlite3.OperationalError as error:
            if not is_out_of_space(error):
                raise
            problem = (
                f"Work is paused: clai cannot write its database ({error}). It resumes once there is space."
            )
            self._set_problem(problem)
            raise DiskFull(problem) from error
        finally:
            self._open = False
            if db.in_transaction:
                db.execute("ROLLBACK")
            for undo in self._after_rollback:
                undo()
        if db.total_changes != changes and not self._stuck:
            self._set_problem(None)
        for action in actions:
            try:
                action()
            except Exception:  # the change is committed, and the others must still hear of it
                log.exception("A listener failed")

    async def persist[T](self, write: Callable[[], T]) -> T:
        """Run `write` in a transaction, waiting out a full disk: it may be called again."""
        while True:
            try:
                with self.transaction():
                    return write()
            except DiskFull:
                self._stuck += 1
                try:
                    await anyio.sleep(_RETRY_SECONDS)
                finally:
                    self._stuck -= 1

    async def writable(self) -> None:
        """Wait out a full disk, before spending money on a reply that could not be kept."""
        await self._problem_changed.until(lambda: not self.problem)

    async def watch_for_space(self) -> None:
        """Clear the problem even when nothing else has anything to write."""
        while True:
            await self._problem_changed.until(lambda: self.problem)
            await anyio.sleep(_RETRY_SECONDS)
            with suppress(DiskFull), self.transaction():
                self.store.events.probe()

    def after_commit(self, action: Callable[[], object]) -> None:
        """The place for in-memory changes, which a rollback could not undo."""
        with self.transaction():
            self._after_commit.append(action)

    def after_rollback(self, undo: Callable[[], object]) -> None:
        self._after_rollback.append(undo)

    def emit(self, make: Callable[[int], DurableEvent]) -> None:
        """`make` is given the sequence number."""
        with self.transaction():
            event = make(self.store.events.last_seq() + 1)
            self.store.events.add(event.seq, event.workspace, msgspec.json.encode(event))
            self._after_commit += [partial(hear, event) for hear in self.listeners]
            for react in self.reactors:
                react(event)

    def save_run(self, run: Run) -> Run:
        """A run is saved as finished exactly once."""
        with self.transaction():
            self.store.runs.save(run)
            self.emit(lambda seq: RunChanged(seq=seq, workspace=run.workspace, run=run))
        return run

    def update_run(self, run: str, **changes: Any) -> Run:
        return self.save_run(replace(self.store.runs.get(run), **changes))

    def add_message(
        self, run: Run, role: Role, parts: tuple[Part, ...], *, shown: bool = True, **details: Any
    ) -> Message:
        """A message that is not `shown` stays out of the workspace's timeline, like a helper's."""
        in_timeline = shown and run.parent is None
        with self.transaction():
            messages, now = self.store.messages, self.clock.now()
            message = Message(
                id=messages.next_id(), chat=run.chat, run=run.id, role=role, parts=parts, at=now, **details
            )
            messages.add(message, run.workspace if in_timeline else None)
            self.emit(
                lambda seq: MessageAdded(
                    seq=seq, workspace=run.workspace, message=message, in_timeline=in_timeline
                )
            )
        return message

    def save_request(self, request: Request) -> Request:
        with self.transaction():
            self.store.requests.save(request)
            self.emit(lambda seq: RequestChanged(seq=seq, workspace=request.workspace, request=request))
        return request

    def _set_problem(self, problem: str | None) -> None:
        if problem != self.problem:
            self.problem = problem
            log.warning(problem or "The database can be written again")
            for hear in self.problem_listeners:
                hear()
