"""One workspace's index, and keeping it true to the files."""

import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import anyio
from anyio.to_thread import run_sync

from clai_tui.memory import database, writing
from clai_tui.memory.passages import Parsed, parse
from clai_tui.memory.records import FOLDER, RUNS, Synced
from clai_tui.memory.scan import read_note, scan, stamp_of

_BATCH_SECONDS = 0.1
_SCAN_SECONDS_A_NOTE = 5e-6
Changes = list[tuple[str, int | None]]
"""Paths, each with its stamp or None if it is gone."""


Mask = Callable[[str], str]


class Shelf:
    """`folder` is the workspace's own, with its links resolved."""

    def __init__(
        self, folder: Path, file: Path, connections: database.Connections, masker: Callable[[], Mask]
    ) -> None:
        self.folder, self.file, self._connections = folder, file, connections
        self._masker = masker
        self.touched: set[str] = set()
        self.damaged = False
        self.notes = 0
        self.vectors_in: str | None = None
        """The space of its vectors, if it has any."""
        self.embedded_as: str | None = None
        """The space in which all its passages are known to have vectors."""
        self.scanned_at = -float("inf")
        self.scan_cost = 0.0
        """CPU seconds."""
        self.progress: tuple[int, int] | None = None
        """Notes done and due, while more than one batch is being indexed."""
        self._skipped: dict[str, str] = {}
        self._unreadable: dict[str, str] = {}
        self._fingerprint: int | None = None
        self._lock = anyio.Lock(fast_acquire=True)

    @property
    def is_working(self) -> bool:
        return self._lock.locked()

    @property
    def is_blank(self) -> bool:
        """It has had no note so far, which takes no thread to tell."""
        return not (self.notes or os.access(f"{self.folder}/{FOLDER}", os.F_OK) or self.file.exists())

    def reading(self) -> AbstractContextManager[sqlite3.Connection]:
        return self._connections.transaction(self.file)

    @contextmanager
    def noting_damage(self) -> Iterator[None]:
        """Ends the block quietly. A damaged index is made anew when it next catches up."""
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            self.damaged |= database.is_damage(error)

    def is_current(self, path: str, stamp: int) -> bool:
        return stamp_of(f"{self.folder}/{path}") == stamp

    async def catch_up(self, *, everything: bool) -> Synced:
        """With the touched notes, or with the whole folder. If cancelled, it keeps what it has done."""
        asked_at = time.monotonic()
        async with self._lock:
            # Of many that ask at once, one scans for all.
            everything = everything and (self.damaged or self.scanned_at < asked_at)
            if not (everything or self.touched):
                return Synced(self.notes, 0, 0, self._skipped | self._unreadable)
            try:
                return await self._catch_up(everything)
            except (sqlite3.Error, OSError) as error:
                if not database.is_damage(error):
                    raise
                self.damaged = True
                return await self._catch_up(True)

    async def take_touched(self) -> None:
        """Without waiting for a long catching up, which would keep a new note from being found."""
        touched, self.touched = self.touched, set()

        def store(mask: Mask) -> None:
            with self.noting_damage():
                changes = [(path, stamp_of(f"{self.folder}/{path}")) for path in touched]
                while changes:
                    self._store_some(changes, mask)

        await run_sync(store, self._masker())

    def estimate(self) -> None:
        """From the index as it was left, so that a large folder is not scanned before an answer."""
        with self.noting_damage(), self.reading() as db:
            self._read_totals(db)
            self.scan_cost = self.notes * _SCAN_SECONDS_A_NOTE

    async def discard(self) -> None:
        async with self._lock:
            self.notes, self._fingerprint, self.scanned_at = 0, None, -float("inf")
            await run_sync(database.remove, self.file)
            await run_sync(self._connections.close)

    async def _catch_up(self, everything: bool) -> Synced:
        touched, self.touched = self.touched, set()

        def begin(mask: Mask) -> tuple[Changes, int | None, int, int]:
            changes, fingerprint = self._compare(None if everything else touched)
            due, removed = len(changes), sum(stamp is None for _, stamp in changes)
            if changes:
                self._store_some(changes, mask)
            return changes, fingerprint, due, removed

        try:
            changes, fingerprint, due, removed = await run_sync(begin, self._masker())
            while changes:
                self.progress = due - len(changes), due
                await run_sync(self._store_some, changes, self._masker())
        except BaseException:
            self.scanned_at = -float("inf")
            raise
        finally:
            self.progress = None
        self._fingerprint = fingerprint
        return Synced(self.notes, due - removed, removed, self._skipped | self._unreadable)

    def _compare(self, only: set[str] | None) -> tuple[Changes, int | None]:
        if self.damaged:
            database.remove(self.file)
            self.damaged = False
        exists = self.file.exists()
        if only is not None and exists:
            return [(path, stamp_of(f"{self.folder}/{path}")) for path in only], None
        self.scanned_at, started = time.monotonic(), time.thread_time()
        stamps, self._skipped = scan(str(self.folder))
        fingerprint = sum(map(hash, stamps.items()))
        self.scan_cost = time.thread_time() - started
        if not exists:
            self.notes, self.vectors_in = 0, None
            if not stamps:
                return [], None
            database.create(self.file)
        elif fingerprint == self._fingerprint:
            return [], fingerprint
        self._fingerprint, self._unreadable = None, {}
        with self.reading() as db:
            indexed = dict(db.execute("SELECT path, stamp FROM notes"))
            self._read_totals(db)
        changes: Changes = [item for item in stamps.items() if indexed.get(item[0]) != item[1]]
        # Taken from the end: deletions, lasting notes, then runs from the oldest.
        changes.sort(key=lambda change: (change[0].startswith(RUNS), change[0]), reverse=True)
        return changes + [(path, None) for path in indexed.keys() - stamps.keys()], fingerprint

    def _store_some(self, changes: Changes, mask: Mask) -> None:
        deadline = time.monotonic() + _BATCH_SECONDS
        batch: list[tuple[str, int | None, Parsed | None]] = []
        while changes and len(batch) < 500 and (not batch or time.monotonic() < deadline):
            path, stamp = changes.pop()
            batch.append((path, stamp, None if stamp is None else self._read(path, mask)))
        with self._connections.transaction(self.file, write=True) as db:
            writing.store(db, batch)
            self._read_totals(db)
        self.embedded_as = None

    def _read_totals(self, db: sqlite3.Connection) -> None:
        self.notes, self.vectors_in = db.execute(
            "SELECT notes, CASE WHEN EXISTS (SELECT 1 FROM vectors) THEN space END FROM totals"
        ).fetchone()

    def _read(self, path: str, mask: Mask) -> Parsed | None:
        try:
            text, modified = read_note(f"{self.folder}/{path}")
        except ValueError as error:
            self._unreadable[path] = str(error)
            return None
        return parse(path, mask(text), modified)
