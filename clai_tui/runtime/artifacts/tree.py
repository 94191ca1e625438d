"""Lists and searches. Only the rows that are asked for are looked at beyond their names."""

import os
import stat
import threading
import time
from collections import deque
from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from itertools import groupby
from pathlib import Path
from posixpath import basename, dirname, join, normpath
from typing import NamedTuple
from unicodedata import normalize

from clai_tui.config.paths import SETTINGS_FOLDER
from clai_tui.config.tool_folders import TOOL_FOLDERS
from clai_tui.protocol.artifacts import FileRows
from clai_tui.protocol.errors import UsageError
from clai_tui.protocol.fleet import FileEntry
from clai_tui.protocol.plain_text import storable
from clai_tui.runtime.artifacts.reach import opened, shown

SKIPPED = TOOL_FOLDERS | {SETTINGS_FOLDER, "target", "build", "dist"}
_LAST_SECOND = 253402300799
_SEARCH_SECONDS = 5
_LARGE_FOLDER = 2000
_REMEMBERED_FOLDERS = 4
_COARSEST_CLOCK_SECONDS = 2


class _Names(NamedTuple):
    folders: list[str]
    files: list[str]
    linked_folders: set[str]


_large: dict[tuple[Path, str], tuple[tuple[int, int], _Names]] = {}
"""Scrolling through a large folder should not read and sort it for every screenful."""
_remembering = threading.Lock()


def browse(
    folder: Path,
    top: str = "",
    unfolded: Collection[str] = (),
    offset: int = 0,
    limit: int | None = None,
    around: str | None = None,
) -> FileRows:
    """Folders first. Links that lead outside, and whatever is no file or folder, are left out."""
    stretches = _stretches(folder, _tidy(top), set(unfolded))
    total = sum(len(names) for _, names in stretches)
    limit = limit or total
    if around and (place := _place_of(around, stretches)) is not None:
        offset = max(place - limit // 2, 0)
    entries: list[FileEntry] = []
    first = 0
    for parent, names in stretches:
        entries += _described(folder, parent, names[max(offset - first, 0) : max(offset + limit - first, 0)])
        first += len(names)
    return FileRows(entries, offset, total)


def find(folder: Path, query: str, top: str, limit: int) -> FileRows:
    """Nearest the top first. Links to folders are not entered."""
    words = _folded(query).split()
    patterns = [word for word in words if "*" in word or "?" in word]
    words = [word for word in words if word not in patterns]
    found: list[str] = []
    _names(folder, top := _tidy(top))  # a wrong folder is an error, unlike one that vanishes on the way
    pending, deadline = deque([top]), time.monotonic() + _SEARCH_SECONDS
    while pending and len(found) <= limit and time.monotonic() < deadline:
        parent = pending.popleft()
        with suppress(UsageError):
            names = _names(folder, parent)
            pending += (join(parent, name) for name in names.folders if name not in names.linked_folders)
            prefix = _folded(join(parent, ""))
            matching = [(name, prefix + _folded(name)) for name in names.files]
            for word in words:
                matching = [pair for pair in matching if word in pair[1]]
            for pattern in patterns:
                start = 0 if "/" in pattern else len(prefix)
                matching = [pair for pair in matching if fnmatchcase(pair[1][start:], pattern)]
            found += (join(parent, name) for name, _ in matching[: limit + 1])
    entries = [
        entry
        for parent, paths in groupby(found[:limit], dirname)
        for entry in _described(folder, parent, [*map(basename, paths)])
    ]
    return FileRows(entries, 0, len(entries), complete=not pending and len(found) <= limit)


def entry_of(path: str, status: os.stat_result) -> FileEntry:
    is_folder = stat.S_ISDIR(status.st_mode)
    modified = datetime.fromtimestamp(min(max(status.st_mtime, 0), _LAST_SECOND), UTC)
    return FileEntry(storable(path), is_folder, 0 if is_folder else status.st_size, modified)


def _tidy(path: str) -> str:
    return "" if normpath(path) == "." else normpath(path)


def _folded(text: str) -> str:
    return normalize("NFC", text).casefold()


def _stretches(folder: Path, parent: str, unfolded: set[str]) -> list[tuple[str, list[str]]]:
    """The rows in order, as runs of names that share a parent."""
    names, stretches, start = _names(folder, parent), [], 0
    wanted = {basename(path) for path in unfolded if dirname(path) == parent}
    for end, name in enumerate(names.folders if wanted else (), 1):
        if name in wanted:
            stretches.append((parent, names.folders[start:end]))
            start = end
            with suppress(UsageError, RecursionError):
                stretches += _stretches(folder, join(parent, name), unfolded)
    return [*stretches, (parent, names.folders[start:]), (parent, names.files)]


def _place_of(path: str, stretches: list[tuple[str, list[str]]]) -> int | None:
    first = 0
    for parent, names in stretches:
        if parent == dirname(path) and basename(path) in names:
            return first + names.index(basename(path))
        first += len(names)
    return None


def _names(folder: Path, parent: str) -> _Names:
    with opened(folder, parent) as descriptor:
        status = os.fstat(descriptor)
        if not stat.S_ISDIR(status.st_mode):
            raise UsageError(f"{shown(parent)} is not a folder")
        version = (status.st_ino, status.st_mtime_ns)
        if (known := _large.get((folder, parent))) and known[0] == version:
            return known[1]
        settled = time.time() - status.st_mtime > _COARSEST_CLOCK_SECONDS
        names = _scan(folder, parent, descriptor)
    if settled and len(names.files) + len(names.folders) > _LARGE_FOLDER:
        with _remembering:
            _large[folder, parent] = version, names
            if len(_large) > _REMEMBERED_FOLDERS:
                del _large[next(iter(_large))]
    return names


def _scan(folder: Path, parent: str, descriptor: int) -> _Names:
    folders, files, linked = [], [], set()
    with os.scandir(descriptor) as found:
        for entry in found:
            if entry.is_file(follow_symlinks=False):
                files.append(entry.name)
            elif entry.is_dir(follow_symlinks=False):
                folders.append(entry.name)
            elif entry.is_symlink():
                with suppress(UsageError), opened(folder, join(parent, entry.name)) as target:
                    if stat.S_ISDIR(os.fstat(target).st_mode):
                        folders.append(entry.name)
                        linked.add(entry.name)
                    else:
                        files.append(entry.name)
    folders = [name for name in folders if name not in SKIPPED]
    return _Names(sorted(folders, key=str.casefold), sorted(files, key=str.casefold), linked)


def _described(folder: Path, parent: str, names: Sequence[str]) -> list[FileEntry]:
    entries = []
    if names:
        with suppress(UsageError), opened(folder, parent) as descriptor:
            for name in names:
                with suppress(OSError, UsageError):
                    status = os.stat(name, dir_fd=descriptor, follow_symlinks=False)
                    if stat.S_ISLNK(status.st_mode):
                        with opened(folder, join(parent, name)) as target:
                            status = os.fstat(target)
                    entries.append(entry_of(join(parent, name), status))
    return entries
