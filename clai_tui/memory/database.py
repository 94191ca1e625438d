"""The index files: one for each workspace, disposable, shared with the embedding worker."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

FORMAT = 1
"""Part of the file's name. Raise it when the tables, the terms or the passages change."""
LANES = ("lasting", "runs", "routine")
"""Each is searched by itself, so that the many notes of one cannot hide a note of another."""
_MOST_IDLE = 8
_TABLES = """
PRAGMA journal_mode = WAL;
BEGIN;
CREATE TABLE totals (notes, note_terms, passages, passage_terms, removals, space, birth);
INSERT INTO totals VALUES (0, 0, 0, 0, 0, '', random());
CREATE TABLE notes (
    id INTEGER PRIMARY KEY AUTOINCREMENT, path TEXT NOT NULL UNIQUE, stamp INTEGER, lane INTEGER,
    family INTEGER, at REAL, floating INTEGER, run TEXT, schedule TEXT, title TEXT
);
CREATE INDEX notes_by_time ON notes (at, lane, floating);
CREATE INDEX notes_by_family ON notes (family);
CREATE TABLE texts (note INTEGER PRIMARY KEY REFERENCES notes ON DELETE CASCADE, terms TEXT, body TEXT);
CREATE TABLE passages (
    id INTEGER PRIMARY KEY AUTOINCREMENT, note INTEGER REFERENCES notes ON DELETE CASCADE,
    start INTEGER, terms TEXT, text TEXT
);
CREATE INDEX passages_by_note ON passages (note);
CREATE TABLE counts (term TEXT PRIMARY KEY, notes, lasting, runs, routine) WITHOUT ROWID;
CREATE VIRTUAL TABLE lasting USING fts5 (terms, content = '', tokenize = 'ascii');
CREATE VIRTUAL TABLE runs USING fts5 (terms, content = '', tokenize = 'ascii');
CREATE VIRTUAL TABLE routine USING fts5 (terms, content = '', tokenize = 'ascii');
CREATE TABLE unembedded (passage INTEGER PRIMARY KEY REFERENCES passages ON DELETE CASCADE);
CREATE TABLE vectors (
    id INTEGER PRIMARY KEY AUTOINCREMENT, passage INTEGER UNIQUE REFERENCES passages ON DELETE CASCADE,
    vector BLOB
);
COMMIT;
"""


class Connections:
    """Lends a connection to one thread at a time, and keeps a few open."""

    def __init__(self) -> None:
        self._idle: list[tuple[tuple[Path, int], sqlite3.Connection]] = []
        self._lock = threading.Lock()

    @contextmanager
    def transaction(self, file: Path, *, write: bool = False) -> Iterator[sqlite3.Connection]:
        key = (file, file.stat().st_ino)
        with self._lock:
            at = next((at for at, (other, _) in enumerate(self._idle) if other == key), None)
            db = _connect(file) if at is None else self._idle.pop(at)[1]
        try:
            db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield db
            db.execute("COMMIT")
        except BaseException:
            db.close()
            raise
        with self._lock:
            self._idle.append((key, db))
            if len(self._idle) > _MOST_IDLE:
                self._idle.pop(0)[1].close()

    def close(self) -> None:
        with self._lock:
            while self._idle:
                self._idle.pop()[1].close()


def create(file: Path) -> None:
    """An empty index, in place of whatever is there."""
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    remove(file)
    remove(draft := file.with_suffix(".new"))
    with closing(sqlite3.connect(draft, isolation_level=None)) as db:
        db.executescript(f"PRAGMA synchronous = OFF; {_TABLES}")
    draft.rename(file)


def remove(file: Path) -> None:
    for suffix in ("", "-wal", "-shm"):
        with suppress(FileNotFoundError):
            os.unlink(f"{file}{suffix}")


def is_damage(error: Exception) -> bool:
    """As against a full disk or a busy file, which starting afresh would not cure."""
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    damaged = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CONSTRAINT)
    return isinstance(error, FileNotFoundError) or code in damaged


def _connect(file: Path) -> sqlite3.Connection:
    db = sqlite3.connect(
        f"{file.as_uri()}?mode=rw", timeout=30, uri=True, isolation_level=None, check_same_thread=False
    )
    db.executescript("PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON; PRAGMA secure_delete = FAST")
    return db
