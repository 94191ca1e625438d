"""Reads a folder that agents may be changing, and writes its copy. No link is followed. It all blocks."""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, NamedTuple

from clai_tui.config.paths import SETTINGS_FOLDER
from clai_tui.protocol.errors import ClaiError, UsageError
from clai_tui.sandbox.pathwalk import open_exactly, open_in

CHUNK = 1 << 20
DEEPEST = 200
_KEPT_FREE = 128 << 20
_MOST_NOTICES = 100


@dataclass
class Tally:
    files: int = 0
    size: int = 0
    runs: int = 0
    notices: list[str] = field(default_factory=list)

    def count(self, size: int) -> None:
        self.files, self.size = self.files + 1, self.size + size

    def notice(self, text: str) -> None:
        if len(self.notices) <= _MOST_NOTICES:
            self.notices.append(text if len(self.notices) < _MOST_NOTICES else "There are more like these.")


class Entry(NamedTuple):
    """A file if it has `content`, a link if it has a `target`, else a folder."""

    path: str
    mode: int
    modified_at: float
    size: int = 0
    content: IO[bytes] | None = None
    target: str | None = None


def walk(folder: Path, tally: Tally) -> Iterator[Entry]:
    """Without the settings. An entry's content is open until the next is asked for."""
    yield from _walk(open_exactly(str(folder), os.O_RDONLY | os.O_DIRECTORY), "", tally)


def _walk(folder: int, prefix: str, tally: Tally) -> Iterator[Entry]:
    try:
        if prefix.count("/") > DEEPEST:
            raise ClaiError(f"Folders are nested over {DEEPEST} deep, at {prefix[:80]}")
        for name in sorted(os.listdir(folder)):
            if (path := prefix + name) != SETTINGS_FOLDER:
                try:
                    yield from _entries(folder, name, path, tally)
                except FileNotFoundError:
                    continue  # deleted since it was listed
                except OSError as error:
                    raise ClaiError(f"Cannot read {path}: {error.strerror}.") from error
    finally:
        os.close(folder)


def _entries(folder: int, name: str, path: str, tally: Tally) -> Iterator[Entry]:
    status = os.lstat(name, dir_fd=folder)
    entry = Entry(path, status.st_mode & 0o777, status.st_mtime)
    if stat.S_ISLNK(status.st_mode):
        yield entry._replace(target=os.readlink(name, dir_fd=folder))
    elif stat.S_ISDIR(status.st_mode):
        yield entry
        yield from _walk(open_in(folder, name, os.O_RDONLY | os.O_DIRECTORY), f"{path}/", tally)
    elif stat.S_ISREG(status.st_mode):
        with open(open_in(folder, name), "rb") as content:
            yield entry._replace(size=os.fstat(content.fileno()).st_size, content=content)
    else:
        tally.notice(f"Left out {path}: it is a pipe, a socket or a device.")


class Builder:
    """Fills a new folder that nobody else can reach, writing only into folders that it made itself."""

    def __init__(self, root: Path, tally: Tally) -> None:
        self._root = str(root)
        self._tally = tally
        self.folders = {""}

    def add(self, entry: Entry) -> None:
        parent, _, name = entry.path.rpartition("/")
        if (
            parent not in self.folders
            or name in ("", ".", "..")
            or entry.path.startswith("/")
            or entry.path.count("/") > DEEPEST
            or entry.path.lower() == SETTINGS_FOLDER
        ):
            raise UsageError(f"Refused {entry.path[:200]!r}: it is not a place among a workspace's files.")
        check_room(self._root, entry.size)
        path = f"{self._root}/{entry.path}"
        if entry.target is not None:
            os.symlink(entry.target, path)
        elif entry.content:
            with open(path, "xb") as copy:
                shutil.copyfileobj(entry.content, copy, CHUNK)
                copy.flush()
                os.fchmod(copy.fileno(), entry.mode & 0o777)
                with suppress(OverflowError):
                    os.utime(copy.fileno(), (entry.modified_at, entry.modified_at))
            self._tally.count(entry.size)
        else:
            os.mkdir(path, entry.mode & 0o777 | 0o700)
            self.folders.add(entry.path)


def check_room(folder: str | Path, size: int) -> None:
    """A full disk would pause the whole fleet."""
    if shutil.disk_usage(folder).free - size < _KEPT_FREE:
        raise ClaiError("There is not enough free disk space for this workspace.")


def copy_files(source: Path, target: Path, tally: Tally) -> None:
    builder = Builder(target, tally)
    for entry in walk(source, tally):
        builder.add(entry)


def absolute_path(path: str) -> Path:
    if not os.path.isabs(path) or "\0" in path:
        raise UsageError(f'"{path}" is not an absolute path.')
    return Path(path)
