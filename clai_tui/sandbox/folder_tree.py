"""The folders below a writable one, and which of them git would take for a repository."""

import os
import stat
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from msgspec import Struct

from clai_tui.config.tool_folders import TOOL_FOLDERS
from clai_tui.sandbox.folder_events import FolderEvents

MOST_FOLDERS = 50_000
"""Nearest first, and those that programs fill last."""
MARKS_OF_GIT = frozenset({".git", "HEAD", "commondir", "objects", "refs"})
"""The names that can make a repository of the folder that holds them."""

_SETTLED_NS = 2_000_000_000
_WORTH_WATCHING = 100
_TRUSTED_SECONDS = 10
"""No event tells of a new mount, or of a change made on another machine."""


def is_git_folder(has: Callable[[str], bool]) -> bool:
    """By the names in it: git takes such a folder for a repository, whatever it is called."""
    return has("HEAD") and (has("commondir") or (has("objects") and has("refs")))


def changes_shape(name: str, is_folder: bool) -> bool:
    return is_folder or name in MARKS_OF_GIT


class _Listing(Struct, frozen=True, gc=False):
    inode: int
    changed_ns: int | None
    folders: tuple[str, ...]
    tool_folders: tuple[str, ...]
    has_dot_git: bool
    is_git_folder: bool


class Shape(Struct):
    folders: list[str] = []
    checkouts: list[str] = []
    git_folders: list[str] = []
    closed: list[str] = []
    """Cannot be listed, though a command could open them again."""
    plain_inodes: set[int] = set()
    is_whole: bool = True


class FolderTree:
    """If nothing changed shape, a look costs nothing where the kernel tells so, or else a `stat` a folder."""

    def __init__(self, root: str) -> None:
        self._root = root
        self._listings: dict[str, _Listing] = {}
        self._events = FolderEvents()
        self._lock = threading.Lock()
        self._shape = Shape()
        self._seen: tuple[int, frozenset[str]] | None = None
        self._seen_at = 0.0

    @property
    def size(self) -> int:
        return len(self._listings)

    @property
    def is_large(self) -> bool:
        return self.size >= _WORTH_WATCHING

    def look(self, skip: frozenset[str]) -> Shape:
        with self._lock:
            now = self._events.version(), skip
            if now != self._seen or time.monotonic() - self._seen_at > _TRUSTED_SECONDS:
                self._seen, self._seen_at = None, time.monotonic()
                self._shape = self._walk(skip)
                if self.is_large and self._shape.folders:
                    self._events.watch(dict.fromkeys(self._shape.folders, (changes_shape,)))
                    self._seen = now
            return self._shape

    def close(self) -> None:
        self._events.close()

    def _walk(self, skip: frozenset[str]) -> Shape:
        shape, listings = Shape(), dict[str, _Listing]()
        pending, last = deque([self._root]), deque[str]()
        while (queue := pending or last) and len(listings) + len(shape.closed) < MOST_FOLDERS:
            if (folder := queue.popleft()) in skip and folder != self._root:
                continue
            try:
                listing = listings[folder] = self._list(folder)
            except PermissionError:
                with suppress(OSError):
                    if os.lstat(folder).st_uid == os.geteuid():
                        shape.closed.append(folder)
                continue
            except OSError:
                continue
            if listing.has_dot_git:
                shape.checkouts.append(folder)
            if listing.is_git_folder:
                shape.git_folders.append(folder)
            elif not listing.has_dot_git:
                shape.plain_inodes.add(listing.inode)
            queue += listing.folders
            last += listing.tool_folders
        self._listings, shape.folders, shape.is_whole = listings, list(listings), not queue
        return shape

    def _list(self, folder: str) -> _Listing:
        status = os.lstat(folder)
        known = self._listings.get(folder)
        if known and known.changed_ns == status.st_ctime_ns and known.inode == status.st_ino:
            return known
        if not stat.S_ISDIR(status.st_mode):
            raise NotADirectoryError(folder)
        os.lstat(f"{folder}/.")
        names, folders, tool_folders = set(), list[str](), list[str]()
        with os.scandir(folder) as entries:
            for entry in entries:
                names.add(name := entry.name)
                if entry.is_dir(follow_symlinks=False) and name != ".git":
                    (tool_folders if name in TOOL_FOLDERS else folders).append(entry.path)
        # A second change within the clock's resolution would leave the time as it is.
        settled = time.time_ns() - status.st_ctime_ns > _SETTLED_NS
        changed_ns = status.st_ctime_ns if settled else None
        marks = ".git" in names, is_git_folder(names.__contains__)
        return _Listing(status.st_ino, changed_ns, tuple(folders), tuple(tool_folders), *marks)
