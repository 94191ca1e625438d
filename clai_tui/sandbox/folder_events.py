"""Tells, without looking at them, that nothing of note has happened in a set of folders. Uses inotify."""

import errno
import os
import struct
import sys
import threading
from collections.abc import Callable, Container, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

_ATTRIB, _CLOSE_WRITE, _MOVED, _CREATE, _DELETE, _GONE = 0x4, 0x8, 0xC0, 0x100, 0x200, 0xC00
_WANTED = _ATTRIB | _CLOSE_WRITE | _MOVED | _CREATE | _DELETE | _GONE
_ONLY_FOLDER, _IS_FOLDER, _WATCH_ENDED = 0x1000000, 0x40000000, 0x8000
_EVENT = struct.Struct("iIII")
_READ_SIZE = 1 << 16

Matters = Callable[[str, bool], bool]
"""Given an entry's name, and whether it is a folder."""


def named(names: Container[str]) -> Matters:
    return lambda name, _: name in names


@cache
def most_watches() -> int:
    """For one set of folders. The user's other programs draw on the same allowance."""
    with suppress(OSError):
        return int(Path("/proc/sys/fs/inotify/max_user_watches").read_text()) // 4
    return 0


class FolderEvents:
    """`watch` blocks on the disk, and may run in another thread."""

    def __init__(self) -> None:
        self._descriptor = -1
        self._watches: dict[int, list[Matters]] = {}
        self._version = 0
        self._is_closed = False
        self._lock = threading.Lock()

    def version(self) -> int:
        """The same as last time only if all was watched meanwhile, and nothing that matters happened."""
        if not self._lock.acquire(blocking=False):
            self._version += 1
            return self._version
        try:
            if self._descriptor < 0 or self._has_heard():
                self._version += 1
            return self._version
        finally:
            self._lock.release()

    def watch(self, folders: Mapping[str, Sequence[Matters]]) -> None:
        """In place of the earlier ones. If the kernel cannot watch them all, none is watched."""
        if sys.platform != "linux":
            return
        import ctypes

        libc, watches = ctypes.CDLL(None, use_errno=True), dict[int, list[Matters]]()
        with self._lock:
            if self._is_closed or len(folders) > most_watches():
                self._close()
                return
            self._version += self._descriptor < 0 or self._has_heard()
            if self._descriptor < 0:
                self._descriptor = libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
            for folder, tests in folders.items():
                watch = libc.inotify_add_watch(self._descriptor, os.fsencode(folder), _WANTED | _ONLY_FOLDER)
                if watch >= 0:
                    watches.setdefault(watch, []).extend(tests)
                elif ctypes.get_errno() not in (errno.ENOENT, errno.ENOTDIR, errno.EACCES):
                    self._close()
                    return
            for watch in self._watches.keys() - watches.keys():
                libc.inotify_rm_watch(self._descriptor, watch)
            # What happened in a folder before its watch began is unknown.
            self._version += not watches.keys() <= self._watches.keys()
            self._watches = watches

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            self._close()

    def _close(self) -> None:
        if self._descriptor >= 0:
            os.close(self._descriptor)
        self._descriptor, self._watches = -1, {}

    def _has_heard(self) -> bool:
        heard = False
        with suppress(BlockingIOError):
            while data := os.read(self._descriptor, _READ_SIZE):
                heard = heard or self._matters(data)
        return heard

    def _matters(self, events: bytes) -> bool:
        start = 0
        while start < len(events):
            watch, mask, _, length = _EVENT.unpack_from(events, start)
            start += _EVENT.size + length
            name = os.fsdecode(events[start - length : start].rstrip(b"\0"))
            if watch not in self._watches and mask & _WATCH_ENDED:
                continue
            # Without a name, it is about the folder itself, or says that events were lost.
            if not name or any(test(name, bool(mask & _IS_FOLDER)) for test in self._watches.get(watch, ())):
                return True
        return False
