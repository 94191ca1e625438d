"""Saving and removing. Neither follows a link, which an agent could have aimed at a file it may not write."""

import errno
import os
import re
import secrets
import shutil
import stat
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from posixpath import basename, dirname, join, normpath
from typing import BinaryIO

from clai_tui.config.drafts import draft_name
from clai_tui.config.paths import SETTINGS_FOLDER, Paths
from clai_tui.config.trash import place_in_trash
from clai_tui.protocol.artifacts import RemovedFile, SaveFile
from clai_tui.protocol.errors import Conflict, NotFound, UsageError
from clai_tui.protocol.fleet import FileEntry
from clai_tui.runtime.artifacts import across_disks
from clai_tui.runtime.artifacts.reach import absolute, explained, locate, shown, version_of
from clai_tui.runtime.artifacts.tree import entry_of
from clai_tui.sandbox.pathwalk import is_within, parent_of

_ABANDONED_SECONDS = 3600
_replacing = threading.Lock()


def add_part(paths: Paths, upload: str | None, data: bytes) -> str:
    with explained("the upload", "store"):
        if upload is None:
            _uploads(paths).mkdir(exist_ok=True)
            for other in _uploads(paths).iterdir():
                with suppress(FileNotFoundError):
                    if time.time() - other.stat().st_mtime > _ABANDONED_SECONDS:
                        other.unlink()
            (_uploads(paths) / (upload := secrets.token_hex(16))).touch()
        with _upload(paths, upload).open("ab") as file:
            file.write(data)
    return upload


def save(paths: Paths, folder: Path, command: SaveFile) -> FileEntry:
    """Whole or not at all."""
    with explained(command.path, "write"), ExitStack() as stack:
        parts = _upload(paths, command.upload) if command.upload else None
        if parts:
            stack.callback(parts.unlink, missing_ok=True)
        path, root = _plain(folder, command.path), absolute(folder, "")
        walk = parent_of(f"{root}/{path}", lambda above: above.startswith(f"{root}/"))
        parent, name = stack.enter_context(walk)
        old = _replaced(parent, name, command)
        with _draft(parent) as (draft, file):
            if old:
                os.fchmod(file.fileno(), stat.S_IMODE(old.st_mode) & 0o777)
            if parts:
                shutil.copyfileobj(stack.enter_context(parts.open("rb")), file)
            file.write(command.data)
            file.flush()
            os.fsync(file.fileno())
            with _replacing:
                _replaced(parent, name, command)
                os.rename(draft, name, src_dir_fd=parent, dst_dir_fd=parent)
            return entry_of(path, os.fstat(file.fileno()))


def remove(paths: Paths, folder: Path, workspace: str, path: str, in_use: Iterable[Path]) -> RemovedFile:
    """Of a link, the link goes. `in_use` are folders that must stay where they are."""
    with explained(path, "remove"):
        target = absolute(folder, path := _plain(folder, path))
        for kept in (*in_use, folder / SETTINGS_FOLDER):
            if is_within(os.path.realpath(kept), target):
                raise UsageError(f"{shown(path)} holds {kept}, which is in use")
        with parent_of(target) as (parent, name), _replacing:
            os.lstat(name, dir_fd=parent)
            place = place_in_trash(paths, f"{workspace[:40]}-files") / "files" / path
            place.parent.mkdir(parents=True)
            try:
                _move(parent, name, place)
            except OSError:
                with suppress(OSError):
                    os.removedirs(place.parent)
                raise
    return RemovedFile(path, str(place))


def _move(parent: int, name: str, place: Path) -> None:
    try:
        os.rename(name, place, src_dir_fd=parent)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        across_disks.move(parent, name, place)


def _plain(folder: Path, typed: str) -> str:
    """A path below the top, with no link before its last name."""
    path = normpath(typed.encode().decode())
    name, parent = basename(path), locate(folder, dirname(path))
    if name in (".", "..") or name.casefold() == SETTINGS_FOLDER or not os.path.islink(folder / path):
        locate(folder, path)
    if path == "." or name in ("..", "") or name.casefold() == SETTINGS_FOLDER:
        raise UsageError("name a file inside the workspace")
    if parent != dirname(path):
        raise UsageError(f"{shown(path)} is behind a link; use {shown(join(parent, name))}")
    return path


def _replaced(parent: int, name: str, command: SaveFile) -> os.stat_result | None:
    try:
        status = os.stat(name, dir_fd=parent, follow_symlinks=False)
    except FileNotFoundError:
        if command.replaces:
            raise Conflict(f"{shown(command.path)} was removed meanwhile") from None
        return None
    if not command.replaces:
        raise Conflict(f"{shown(command.path)} exists already")
    if command.replaces != version_of(status):
        raise Conflict(f"{shown(command.path)} was changed meanwhile")
    return status


@contextmanager
def _draft(parent: int) -> Iterator[tuple[str, BinaryIO]]:
    name = draft_name()
    with open(name, "xb", opener=lambda path, flags: os.open(path, flags, 0o666, dir_fd=parent)) as file:
        try:
            yield name, file
        finally:
            with suppress(FileNotFoundError):
                os.unlink(name, dir_fd=parent)


def _uploads(paths: Paths) -> Path:
    return paths.state / "uploads"


def _upload(paths: Paths, upload: str) -> Path:
    if not re.fullmatch("[0-9a-f]{32}", upload) or not (_uploads(paths) / upload).exists():
        raise NotFound("there is no such upload")
    return _uploads(paths) / upload
