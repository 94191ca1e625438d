"""The state of one path, and a change to it."""

import errno
import hashlib
import os
import stat
from typing import NamedTuple

from clai_tui.config.disk import read_limited
from clai_tui.runtime.undo.limits import LARGEST_FILE
from clai_tui.sandbox.pathwalk import open_in


class Entry(NamedTuple):
    """A file, a link or a folder. With no mode, nothing is there."""

    mode: int = 0
    digest: bytes = b""
    """Of a file's contents or a link's target."""

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)


ABSENT = Entry()


class Change(NamedTuple):
    path: bytes
    before: Entry
    after: Entry
    doubt: str = ""
    """Why it may not be the work of those it is recorded for."""
    skipped: str = ""
    """Why there is no copy."""


def read_entry(folder: int, name: str) -> tuple[Entry, bytes]:
    """With its contents. Follows no link and waits for no pipe."""
    mode = os.lstat(name, dir_fd=folder).st_mode
    if stat.S_ISDIR(mode):
        return Entry(mode), b""
    if stat.S_ISLNK(mode):
        mode, data = stat.S_IFLNK, os.fsencode(os.readlink(name, dir_fd=folder))
    elif stat.S_ISREG(mode):
        with open(open_in(folder, name), "rb") as file:
            # Never set-user-id: a restored file may have another owner.
            mode, data = stat.S_IFREG | mode & 0o777, read_limited(file, LARGEST_FILE)
    else:
        raise OSError(errno.EINVAL, "Not a regular file")
    return Entry(mode, hashlib.sha256(data).digest()), data


def folders_above(path: bytes) -> list[bytes]:
    parts = path.split(b"/")
    return [b"/".join(parts[:depth]) for depth in range(1, len(parts))]
