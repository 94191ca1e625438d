"""Opening the SQLite file, bringing its format up to date, and copying it."""

import os
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from clai_tui.protocol.errors import ClaiError, UsageError

_PRAGMAS = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL;
PRAGMA checkpoint_fullfsync = ON;       -- on macOS a plain fsync leaves the drive free to reorder writes
PRAGMA journal_size_limit = 16000000;   -- or the log stays as large as the largest transaction ever was
PRAGMA foreign_keys = ON;
"""


def migrations() -> list[str]:
    """The files of `formats/N` take the format before it to version N. A released folder never changes."""
    versions = sorted(Path(__file__).with_name("formats").glob("[0-9]*"), key=lambda folder: int(folder.name))
    return ["\n".join(file.read_text() for file in sorted(folder.glob("*.sql"))) for folder in versions]


def open_database(path: Path, scripts: Sequence[str]) -> sqlite3.Connection:
    if sqlite3.sqlite_version_info < (3, 32):
        raise ClaiError(f"clai needs SQLite 3.32 or later, and this Python has {sqlite3.sqlite_version}.")
    db = sqlite3.connect(path, isolation_level=None, cached_statements=256)
    try:
        db.executescript(_PRAGMAS)
        (version,) = db.execute("PRAGMA user_version").fetchone()
        if version > len(scripts):
            kept = _copy_in_format(path, len(scripts))
            way_back = f" {kept} is a copy from before that upgrade." if kept.exists() else ""
            raise ClaiError(
                f"{path} was written by a newer clai (format {version}). Upgrade clai to open it.{way_back}"
            )
        if 0 < version < len(scripts):
            _keep_format(path, version)
        for number, script in enumerate(scripts[version:], version + 1):
            db.executescript(f"BEGIN; {script}; PRAGMA user_version = {number}; COMMIT")
    except BaseException as error:
        db.close()
        if isinstance(error, sqlite3.Error):
            hint = " Check whether the disk is full." if is_out_of_space(error) else ""
            raise ClaiError(f"Cannot open {path}: {error}.{hint} The file is left as it is.") from error
        raise
    return db


def _copy_in_format(path: Path, version: int) -> Path:
    return path.with_name(f"{path.name}.format-{version}")


def _keep_format(path: Path, version: int) -> None:
    """The copy gets its name only once it is whole."""
    unfinished = path.with_name(f"{path.name}.copying")
    for leftover in path.parent.glob(f"{unfinished.name}*"):
        leftover.unlink()
    try:
        back_up(path, unfinished)
    except ClaiError as error:
        raise ClaiError(
            f"{path} is left as it is: it needs a backup before it is migrated. {error}"
        ) from error
    unfinished.replace(_copy_in_format(path, version))


def is_out_of_space(error: BaseException) -> bool:
    """A quota or a size limit shows as a failed write, not as a full disk."""
    return isinstance(error, sqlite3.OperationalError) and error.sqlite_errorcode & 0xFF in (
        sqlite3.SQLITE_FULL,
        sqlite3.SQLITE_IOERR,
    )


def back_up(database: Path, target: Path) -> None:
    """Blocks, on a connection of its own, while the runtime goes on writing."""
    try:
        os.close(os.open(target, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
    except OSError as error:
        raise UsageError(f"Cannot create {target}: {error.strerror}.") from error
    try:
        with closing(sqlite3.connect(database)) as source, closing(sqlite3.connect(target)) as copy:
            source.backup(copy)
    except sqlite3.Error as error:
        target.unlink()
        raise ClaiError(f"The backup failed: {error}.") from error
