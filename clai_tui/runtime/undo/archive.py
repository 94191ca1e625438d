"""One workspace's SQLite file: its files as last seen, their contents by digest, and what changed when."""

import json
import shutil
import sqlite3
import time
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from clai_tui.runtime.undo import limits
from clai_tui.runtime.undo.entries import ABSENT, Change, Entry

_SCHEMA = """
PRAGMA auto_vacuum = FULL;
BEGIN;
CREATE TABLE files (path BLOB PRIMARY KEY, stamp BLOB, mode, digest, size, skipped) WITHOUT ROWID;
CREATE INDEX files_by_digest ON files (digest);
CREATE INDEX files_skipped ON files (skipped) WHERE skipped != '';
CREATE TABLE contents (digest BLOB PRIMARY KEY, size, data);
CREATE TABLE spans (n INTEGER PRIMARY KEY, at, weight, writers, instructions, problem, undoes);
CREATE TABLE changes (
    span REFERENCES spans ON DELETE CASCADE, path, old_mode, old, new_mode, new, doubt, skipped,
    PRIMARY KEY (span, path)
) WITHOUT ROWID;
CREATE INDEX changes_by_old ON changes (old);
CREATE INDEX changes_by_new ON changes (new);
CREATE TABLE facts (name PRIMARY KEY, value) WITHOUT ROWID;
PRAGMA user_version = 1;
COMMIT;
"""
_ROW_WEIGHT = 300


class Indexed(NamedTuple):
    stamp: bytes = b""
    entry: Entry = ABSENT
    size: int = 0
    skipped: str = ""


class Span(NamedTuple):
    """The time between two looks at the files."""

    writers: Collection[str]
    """The runs whose tools were at work, or an undo."""
    instructions: str = ""
    """The digest of the AGENTS.md that counted when it began."""
    problem: str = ""
    """Why its changes are unknown."""
    undoes: str = ""


class Archive:
    def __init__(self, db: sqlite3.Connection, file: Path) -> None:
        self._db, self._file = db, file
        self._released: set[bytes] = set()

    @classmethod
    @contextmanager
    def open(cls, file: Path) -> Iterator[Archive]:
        """Commits if the block ends well."""
        file.parent.mkdir(mode=0o700, exist_ok=True)
        with closing(sqlite3.connect(file)) as db:
            db.execute("PRAGMA foreign_keys = ON")
            if db.execute("PRAGMA user_version").fetchone() == (0,):
                db.executescript(_SCHEMA)
            yield (archive := cls(db, file))
            archive.commit()

    def commit(self) -> None:
        """Contents that nothing refers to any more go with it."""
        for digest in self._released:
            self._db.execute(
                """DELETE FROM contents WHERE digest = :it
                AND NOT EXISTS (SELECT 1 FROM files WHERE digest = :it)
                AND NOT EXISTS (SELECT 1 FROM changes WHERE old = :it OR new = :it)""",
                {"it": digest},
            )
        self._released.clear()
        self._db.commit()

    def fact(self, name: str) -> float:
        row = self._db.execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchone()
        return float(row[0]) if row else 0

    def set_fact(self, name: str, value: float) -> None:
        self._db.execute("REPLACE INTO facts VALUES (?, ?)", (name, value))

    # The index

    def stamps(self) -> dict[bytes, bytes]:
        return dict(self._db.execute("SELECT path, stamp FROM files"))

    def skipped_as(self, reason: str) -> set[bytes]:
        rows = self._db.execute("SELECT path FROM files WHERE skipped != '' AND skipped = ?", (reason,))
        return {path for (path,) in rows}

    def covered_bytes(self) -> int:
        return int(self._db.execute("SELECT total(size) FROM files").fetchone()[0])

    def indexed(self, path: bytes) -> Indexed:
        row = self._db.execute("SELECT * FROM files WHERE path = ?", (path,)).fetchone()
        return Indexed(row[1], Entry(row[2], row[3]), row[4], row[5]) if row else Indexed()

    def index(self, path: bytes, now: Indexed) -> Indexed:
        """Returns what was there before."""
        was = self.indexed(path)
        if was.entry.digest not in (b"", now.entry.digest):
            self._released.add(was.entry.digest)
        if now == Indexed():
            self._db.execute("DELETE FROM files WHERE path = ?", (path,))
        elif now != was:
            row = (path, now.stamp, *now.entry, now.size, now.skipped)
            self._db.execute("REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?)", row)
        return was

    # Contents

    def keep(self, digest: bytes, data: bytes) -> bool:
        """False if it would take the last of the disk, which the work itself needs more."""
        if digest and not self._db.execute("SELECT 1 FROM contents WHERE digest = ?", (digest,)).fetchone():
            disk = shutil.disk_usage(self._file.parent)
            if disk.free - len(data) < min(limits.SPARE_DISK, disk.total // 20):
                return False
            row = (digest, len(data), zlib.compress(data, 1))
            self._db.execute("INSERT INTO contents VALUES (?, ?, ?)", row)
        return True

    def contents(self, digest: bytes) -> bytes:
        if not digest:
            return b""
        (data,) = self._db.execute("SELECT data FROM contents WHERE digest = ?", (digest,)).fetchone()
        return zlib.decompress(data)

    def size(self, digest: bytes) -> int:
        row = self._db.execute("SELECT size FROM contents WHERE digest = ?", (digest,)).fetchone()
        return int(row[0]) if row else 0

    # History

    def add_span(self, span: Span, changes: Collection[Change]) -> int:
        weight = sum(_ROW_WEIGHT + self.size(c.before.digest) + self.size(c.after.digest) for c in changes)
        row = (time.time(), weight, json.dumps(sorted(span.writers)), *span[1:])
        number = self._db.execute("INSERT INTO spans VALUES (NULL, ?, ?, ?, ?, ?, ?)", row).lastrowid
        assert number
        self._db.executemany(
            "INSERT INTO changes VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            ((number, c.path, *c.before, *c.after, c.doubt, c.skipped) for c in changes),
        )
        return number

    def drop_changes(self, span: int, paths: Iterable[bytes]) -> None:
        self._db.executemany("DELETE FROM changes WHERE span = ? AND path = ?", ((span, p) for p in paths))

    def drop_span(self, span: int) -> None:
        for change in self.changes(span):
            self._released |= {change.before.digest, change.after.digest}
        self._db.execute("DELETE FROM spans WHERE n = ?", (span,))

    def spans_of(self, writers: Collection[str]) -> dict[int, Span]:
        rows = self._db.execute(
            """SELECT n, writers, instructions, problem, undoes FROM spans WHERE EXISTS (
                SELECT 1 FROM json_each(writers) WHERE value IN (SELECT value FROM json_each(?))
            ) ORDER BY n""",
            (json.dumps(list(writers)),),
        )
        return {number: Span(json.loads(names), *rest) for number, names, *rest in rows}

    def changes(self, span: int) -> list[Change]:
        rows = self._db.execute("SELECT * FROM changes WHERE span = ?", (span,))
        return [Change(row[1], Entry(*row[2:4]), Entry(*row[4:6]), *row[6:]) for row in rows]

    def last_writer(self) -> str | None:
        row = self._db.execute(
            """SELECT json_extract(writers, '$[0]') FROM spans WHERE undoes = '' AND writers NOT LIKE '["~%'
            AND EXISTS (SELECT 1 FROM changes WHERE span = n AND skipped = '') ORDER BY n DESC"""
        ).fetchone()
        return row[0] if row else None

    def undo_of(self, run: str) -> str | None:
        row = self._db.execute(
            "SELECT json_extract(writers, '$[0]') FROM spans WHERE undoes = ? ORDER BY n DESC", (run,)
        ).fetchone()
        return row[0] if row else None

    def prune(self, before: float = 0) -> None:
        """Drop the oldest history. The newest span is never dropped for its size."""
        count, weight = self._db.execute("SELECT count(*), total(weight) FROM spans").fetchone()
        while count:
            number, at, own = self._db.execute("SELECT n, at, weight FROM spans ORDER BY n").fetchone()
            if at >= before and count <= limits.MOST_SPANS and (weight <= limits.MOST_HISTORY or count == 1):
                return
            self.drop_span(number)
            self.set_fact("dropped until", at)
            count, weight = count - 1, weight - own
