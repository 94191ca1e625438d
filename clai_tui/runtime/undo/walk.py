"""Finds the paths whose status differs from the index. Opens only folders, and follows no link."""

import errno
import os
import stat
import struct
from collections.abc import Callable, Container
from typing import NamedTuple

from clai_tui.config.paths import SETTINGS_FOLDER
from clai_tui.config.tool_folders import TOOL_FOLDERS
from clai_tui.runtime.undo.ignores import Ignores
from clai_tui.runtime.undo.limits import DEEPEST, MOST_ENTRIES
from clai_tui.sandbox.pathwalk import folder_in

IGNORED = "ignored"
_UNSEEN_NAMES = frozenset({SETTINGS_FOLDER, ".git"})
# A program can set a file's modification time back, but not its change time.
_STAMP = struct.Struct("<QIqdq")


class Found(NamedTuple):
    path: bytes
    status: os.stat_result
    stamp: bytes
    skipped: str


def stamp_of(status: os.stat_result) -> bytes:
    return _STAMP.pack(status.st_ino, status.st_mode, status.st_size, status.st_mtime, status.st_ctime_ns)


def kept_by_a_move(stamp: bytes) -> bytes:
    return stamp[:-8]


class Walk:
    def __init__(
        self,
        stamps: dict[bytes, bytes],
        ignored: Container[bytes] | None,
        unseen: Container[bytes],
        check_cancelled: Callable[[], None],
    ) -> None:
        """A known path stays `ignored` or not, or else a new rule would pass for a deletion or a new file.

        With None, every path is judged again and reported.
        """
        self.gone = stamps
        self.found: list[Found] = []
        self._ignored, self._unseen, self._check_cancelled = ignored, unseen, check_cancelled
        self._entries = 0

    def through(self, root: str) -> None:
        folder = os.open(root, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        try:
            self._visit(folder, b"", None)
        finally:
            os.close(folder)

    def _visit(self, folder: int, prefix: bytes, above: Ignores | None) -> None:
        self._check_cancelled()
        names = os.listdir(folder)
        self._entries += len(names)
        if self._entries > MOST_ENTRIES:
            raise OSError(errno.E2BIG, f"The workspace has over {MOST_ENTRIES:,} files that are not ignored")
        ignores, ignored = Ignores(above, folder, prefix), self._ignored
        for name in names:
            path = prefix + os.fsencode(name)
            if name in _UNSEEN_NAMES or path in self._unseen:
                continue
            try:
                status = os.lstat(name, dir_fd=folder)
            except FileNotFoundError:
                continue
            known = self.gone.pop(path, None)
            is_folder = stat.S_ISDIR(mode := status.st_mode)
            if known is None or ignored is None:
                known, skip = None, (is_folder and name in TOOL_FOLDERS) or ignores.match(path, is_folder)
            else:
                skip = path in ignored
            skipped = IGNORED if skip else self._enter(folder, name, path, ignores) if is_folder else ""
            if is_folder and not skipped:
                stamp = _STAMP.pack(status.st_ino, mode, 0, 0, 0)
            else:
                stamp = stamp_of(status)
            if stamp != known:
                self.found.append(Found(path, status, stamp, skipped))

    def _enter(self, parent: int, name: str, path: bytes, ignores: Ignores) -> str:
        """Returns why it could not."""
        if path.count(b"/") >= DEEPEST:
            return f"more than {DEEPEST} folders deep"
        try:
            with folder_in(parent, name) as folder:
                self._visit(folder, path + b"/", ignores)
        except OSError as error:
            if error.errno not in (errno.EACCES, errno.EPERM, errno.ENOENT, errno.ENOTDIR, errno.ELOOP):
                raise
            return f"unreadable ({error.strerror})"
        return ""
