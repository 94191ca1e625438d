"""Opens what is inside a workspace's folder, and nothing else."""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from clai_tui.config.paths import SETTINGS_FOLDER
from clai_tui.protocol.errors import NotFound, UsageError
from clai_tui.protocol.plain_text import exact
from clai_tui.sandbox.pathwalk import is_within, open_exactly, resolve


def shown(path: str) -> str:
    return exact(path[:200]) or "the workspace's folder"


@contextmanager
def explained(path: str, verb: str = "open") -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno == errno.ENOENT:
            raise NotFound(f"there is no {exact(path[:200]) or 'folder'} in the workspace") from None
        raise UsageError(f"cannot {verb} {shown(path)}: {error.strerror}") from None
    except ValueError:
        raise UsageError(f"{shown(path)} is not a usable path") from None


def locate(folder: Path, path: str) -> str:
    """The path with its links resolved, still relative to `folder`."""
    with explained(path):
        root = os.path.realpath(folder)
        target, _ = resolve(f"{root}/{path.encode().decode()}")
        settings = os.path.realpath(f"{root}/{SETTINGS_FOLDER}")
    if os.path.isabs(path) or not is_within(target, root):
        raise UsageError(f"{shown(path)} is outside the workspace")
    inside = target[len(root) + 1 :]
    if is_within(target, settings) or SETTINGS_FOLDER in inside.casefold().split("/"):
        raise UsageError(f"{shown(path)} is part of a workspace's settings, not one of its files")
    return inside


def absolute(folder: Path, located: str) -> str:
    return f"{os.path.realpath(folder)}/{located}".removesuffix("/")


@contextmanager
def opened(folder: Path, path: str) -> Iterator[int]:
    """Resolves links, then walks to the result following none, so that a swap in between leads nowhere."""
    with _opened_exactly(folder, locate(folder, path)) as descriptor:
        yield descriptor


def open_file(folder: Path, located: str) -> BinaryIO:
    """A regular file, by what `locate` returned."""
    with _opened_exactly(folder, located) as descriptor:
        if not stat.S_ISREG(os.fstat(descriptor).st_mode):
            raise UsageError(f"{shown(located)} is a folder, not a file")
        return open(os.dup(descriptor), "rb")


@contextmanager
def _opened_exactly(folder: Path, located: str) -> Iterator[int]:
    with explained(located):
        target = absolute(folder, located)
        _check_kind(located, os.lstat(target))  # opening a pipe would wake its writer
        descriptor = open_exactly(target, os.O_RDONLY)
        try:
            _check_kind(located, os.fstat(descriptor))
            yield descriptor
        finally:
            os.close(descriptor)


def _check_kind(path: str, status: os.stat_result) -> None:
    if not (stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode)):
        raise UsageError(f"{shown(path)} is not a regular file or a folder")


def version_of(status: os.stat_result) -> str:
    return f"{status.st_ino:x}-{status.st_size:x}-{status.st_mtime_ns:x}"
