"""Finding notes. The files are the truth; this follows them, and can be deleted at any time."""

import logging
import os
import sqlite3
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import islice
from pathlib import Path

import anyio
from anyio.to_thread import run_sync
from msgspec.structs import replace

from clai_tui.config.models.home import HomeSettings
from clai_tui.memory import database, reading
from clai_tui.memory.candidates import Candidate
from clai_tui.memory.embeddings import Embeddings, Provider
from clai_tui.memory.picking import pick
from clai_tui.memory.ranking import Question, Scored
from clai_tui.memory.records import FOLDER, Excluded, Hit, Page, Status, Synced
from clai_tui.memory.shelf import Mask, Shelf
from clai_tui.protocol.errors import NotFound, Unavailable
from clai_tui.protocol.fleet import Finding
from clai_tui.protocol.plain_text import storable
from clai_tui.sandbox.sandbox import Sandbox

SWEEP_SECONDS = 5.0
_SURVEY_SHARE, _SWEEP_SHARE = 0.0005, 0.002
"""Of a core, at most, while nobody asks: to find the workspaces with notes, and to look for hand edits."""
_UNNOTICED_SCAN, _CHEAP_SCAN, _BEARABLE_SCAN = 0.0003, 0.002, 0.03
"""CPU seconds that a scan may cost before every turn, before every search, and once a second."""
_OPENING_AN_INDEX = 0.002
_CATCH_UP_SECONDS = 1.0
_NOTHING = Excluded()

log = logging.getLogger(__name__)


class MemoryIndex:
    def __init__(
        self,
        sandbox: Sandbox,
        settings: Callable[[], HomeSettings],
        folders: Callable[[], Mapping[str, Path]],
        busy: Callable[[], bool],
        provider: Provider,
        masker: Callable[[], Mask] = lambda: str,
    ) -> None:
        self._masker = masker
        self._place, self._folders = sandbox.paths.state / "memory-index", folders
        self._connections = database.Connections()
        self._shelves: dict[str, Shelf] = {}
        self._embeddings = Embeddings(settings, busy, provider, sandbox, self._place, self._shelves)
        self._behind: set[Shelf] = set()
        # More threads would only take turns at the interpreter, and keep the event loop from it.
        self._searching = anyio.CapacityLimiter(2)
        self._wake: anyio.Event | None = None

    async def serve(self) -> None:
        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._embeddings.serve)
                tasks.start_soon(self._sweep)
                await self._follow_up()
        finally:
            self._connections.close()

    async def search(
        self,
        workspaces: Sequence[str],
        query: str,
        limit: int,
        now: datetime,
        patience: float = 0,
        *,
        relevant_only: bool = False,
        excluded: Excluded = _NOTHING,
    ) -> list[Hit]:
        """Best first. The first workspace asks.

        `patience` is how many seconds to wait for a model that is not loaded yet.
        `relevant_only` picks them for a prompt.
        """
        question = Question.of(storable(query), now)
        if limit < 1 or (relevant_only and not question.has_topic and not question.period):
            return []
        shelves = {name: shelf for name in workspaces if (shelf := self._shelf(name))}
        await self._freshen(shelves.values(), _UNNOTICED_SCAN if relevant_only else _CHEAP_SCAN)
        if not (shelves := {name: shelf for name, shelf in shelves.items() if shelf.notes}):
            return []
        similar = {}
        if question.weights:
            similar = await self._embeddings.similar(workspaces[0], shelves, question.text, patience)
        left_out = {name: excluded if name == workspaces[0] else excluded.in_other(name) for name in shelves}
        mask, outdated = self._masker(), list[Candidate]()

        def as_hit(scored: Scored) -> Hit | None:
            if shelves[scored.note.workspace].is_current(scored.note.path, scored.note.stamp):
                return reading.hit(scored, mask)
            outdated.append(scored.note)
            return None

        def find() -> list[Hit]:
            ranked = reading.ranked(shelves, question, similar, limit, left_out)
            if relevant_only:
                return pick(ranked, limit, as_hit, mask)
            return list(islice(filter(None, map(as_hit, ranked)), limit))

        hits = await run_sync(find, limiter=self._searching)
        if outdated or any(shelf.damaged for shelf in shelves.values()):
            for note in outdated:
                shelves[note.workspace].touched.add(note.path)
            await self._freshen(shelves.values(), _CHEAP_SCAN)
            hits = await run_sync(find, limiter=self._searching)
        return hits

    async def sync(self, workspace: str, rebuild: bool = False, *, vectors: bool = True) -> Synced:
        """Returns once the index matches the files, with vectors if a model can be had."""
        shelf = self._required(workspace)
        try:
            if rebuild:
                await shelf.discard()
            for _ in range(2):
                synced = await shelf.catch_up(everything=True)
                if synced.notes and vectors:
                    await self._embeddings.complete(workspace, shelf)
                unembedded = await run_sync(reading.unembedded, shelf) if synced.notes else 0
                if not shelf.damaged:
                    break
        except (sqlite3.Error, OSError) as error:
            raise Unavailable(f"The memory index cannot be written: {error}") from error
        return replace(synced, unembedded=unembedded)

    def touch(self, workspace: str, path: str) -> None:
        """This note was written or deleted."""
        if shelf := self._shelf(workspace):
            shelf.touched.add(path)

    async def notes(self, workspace: str, offset: int, limit: int, now: datetime) -> Page:
        """Newest first."""
        shelf = self._required(workspace)
        for _ in range(2):
            await self._freshen([shelf], _CHEAP_SCAN)
            page = (
                await run_sync(reading.page, shelf, offset, limit, now, self._masker())
                if shelf.notes
                else Page([], 0)
            )
            if not shelf.damaged:
                break
        return page

    def status(self) -> Status:
        status = self._embeddings.status()
        if progress := next((shelf.progress for shelf in self._shelves.values() if shelf.progress), None):
            return replace(status, state="indexing", done=progress[0], total=progress[1])
        return status

    def findings(self) -> list[Finding]:
        if not (problem := self.status().problem):
            return []
        fix = "" if self._embeddings.lack() else "clai memory sync"
        return [Finding("memory", "warning", f"Recall is by keywords alone: {problem}", fix)]

    async def forget(self, workspace: str) -> None:
        if shelf := self._shelves.pop(workspace, None):
            await shelf.discard()
        else:
            await run_sync(database.remove, self._file(workspace))

    def _file(self, workspace: str) -> Path:
        return self._place / f"{workspace}.{database.FORMAT}.db"

    def _shelf(self, workspace: str) -> Shelf | None:
        if (folder := self._folders().get(workspace)) is None:
            return None
        if workspace not in self._shelves:
            self._shelves[workspace] = Shelf(folder, self._file(workspace), self._connections, self._masker)
        self._shelves[workspace].folder = folder
        return self._shelves[workspace]

    def _required(self, workspace: str) -> Shelf:
        if not (shelf := self._shelf(workspace)):
            raise NotFound(f'There is no workspace "{workspace}".')
        return shelf

    async def _freshen(self, shelves: Iterable[Shelf], cheap_scan: float) -> None:
        """As much catching up as an answer can wait for. The rest goes on behind it."""
        deadline = anyio.current_time() + _CATCH_UP_SECONDS
        for shelf in shelves:
            if shelf.is_blank:
                continue
            if not shelf.scan_cost and shelf.file.exists():
                await run_sync(shelf.estimate)
            is_large = shelf.scan_cost > _BEARABLE_SCAN
            if shelf.notes and (shelf.progress or (is_large and shelf.is_working)):
                if shelf.touched:
                    await shelf.take_touched()
                continue
            is_due = time.monotonic() - shelf.scanned_at > max(1, 30 * shelf.scan_cost)
            everything = shelf.damaged or shelf.scan_cost < cheap_scan or (is_due and not is_large)
            with anyio.CancelScope(deadline=deadline) as waiting:
                if everything or shelf.touched or (shelf.is_working and not is_large):
                    await _catch_up_quietly(shelf, everything)
            if waiting.cancelled_caught or (is_due and not everything):
                self._behind.add(shelf)
                if self._wake:
                    self._wake.set()

    async def _follow_up(self) -> None:
        while True:
            self._wake = anyio.Event()
            while self._behind:
                await _catch_up_quietly(self._behind.pop(), True)
            await self._wake.wait()

    async def _sweep(self) -> None:
        cost = 0.0
        while True:
            await anyio.sleep(max(SWEEP_SECONDS, cost / _SURVEY_SHARE))
            folders = dict(self._folders())
            for name in self._shelves.keys() - folders.keys():
                await self.forget(name)
            names, cost = await run_sync(self._survey, folders)
            for name in names:
                if shelf := self._shelf(name):
                    await _catch_up_quietly(shelf, True)
                    await anyio.sleep((shelf.scan_cost + _OPENING_AN_INDEX) / _SWEEP_SHARE)
            await run_sync(self._connections.close)

    def _survey(self, folders: dict[str, Path]) -> tuple[list[str], float]:
        """Drops the indexes of other workspaces and formats; returns those with notes or an index."""
        started = time.thread_time()
        indexed = set()
        for file in self._place.glob("*.db"):
            name = file.name.rsplit(".", 2)[0]
            if file == self._file(name) and (name in folders or name in self._shelves):
                indexed.add(name)
            else:
                with suppress(OSError):
                    database.remove(file)
        names = [
            name for name, path in folders.items() if name in indexed or os.path.isdir(f"{path}/{FOLDER}")
        ]
        return names, time.thread_time() - started


async def _catch_up_quietly(shelf: Shelf, everything: bool) -> None:
    try:
        await shelf.catch_up(everything=everything)
    except (sqlite3.Error, OSError) as error:
        log.warning("The memory index %s cannot be written: %s", shelf.file.name, error)
