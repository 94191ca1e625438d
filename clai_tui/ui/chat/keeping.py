"""Drafts and history, in private files that several UIs share without harming each other.

Each UI writes drafts only in a folder of its own, which it keeps locked. Once the lock is free the UI has
ended, and another may take its drafts over.
"""

import fcntl
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import mkdtemp
from typing import BinaryIO

import msgspec

from clai_tui.config.composer_files import ComposerFiles
from clai_tui.config.disk import replace_file

_KEPT_ENTRIES = 500
_TRIM_AT_BYTES = 2 << 20


class Unsent(msgspec.Struct, omit_defaults=True):
    text: str = ""
    images: list[str] = []
    """Paths."""
    model: str | None = None
    """Chosen with /model."""


def _lock(folder: Path) -> int:
    """Raises `OSError` while another holds it."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        os.close(descriptor)
        raise
    return descriptor


def _entries(file: BinaryIO) -> list[str]:
    """A line that a crash cut short is passed over."""
    file.seek(0)
    entries = []
    for line in file:
        with suppress(msgspec.DecodeError, UnicodeDecodeError):
            entries.append(msgspec.json.decode(line, type=str))
    return entries


class Keeper:
    """Every method but `draft` may raise `OSError`."""

    def __init__(self, state: Path) -> None:
        self._files = ComposerFiles(state)
        self._root = self._files.root
        self._own: tuple[Path, int] | None = None
        self._drafts: dict[str, Unsent] = {}
        self._saved: dict[str, bytes] = {}

    def draft(self, workspace: str) -> Unsent:
        """This UI's own, to change and then `save`; at first, the latest that an ended UI left."""
        if workspace not in self._drafts:
            self._drafts[workspace] = Unsent()
            with suppress(OSError):
                self._take_over(workspace)
        return self._drafts[workspace]

    def save(self, workspace: str) -> None:
        data = msgspec.json.encode(self.draft(workspace))
        if data == self._saved.get(workspace, b"{}"):
            return
        file = self._files.draft(self._folder(), workspace)
        if data == b"{}":
            file.unlink(missing_ok=True)
        else:
            replace_file(file, data, private=True, durable=False)
        self._saved[workspace] = data

    def forget_all_but(self, kept: Callable[[str], bool]) -> None:
        """Only here: the files are the runtime's to remove."""
        for workspace in [name for name in self._drafts if not kept(name)]:
            del self._drafts[workspace]
            self._saved.pop(workspace, None)

    def close(self) -> None:
        if self._own:
            folder, lock = self._own
            with suppress(OSError):
                folder.rmdir()
            os.close(lock)
            self._own = None

    def history(self, workspace: str) -> list[str]:
        """Oldest first, each text once."""
        with self._history(workspace) as file:
            return list(dict.fromkeys(reversed(_entries(file))))[::-1]

    def remember(self, workspace: str, text: str) -> None:
        with self._history(workspace) as file:
            file.write(b"\n" + msgspec.json.encode(text))
            if file.tell() > _TRIM_AT_BYTES:
                lines = [b"\n" + msgspec.json.encode(entry) for entry in _entries(file)[-_KEPT_ENTRIES:]]
                while len(lines) > 1 and sum(map(len, lines)) > _TRIM_AT_BYTES // 2:
                    del lines[0]
                file.truncate(0)
                file.writelines(lines)

    @contextmanager
    def _history(self, workspace: str) -> Iterator[BinaryIO]:
        self._root.mkdir(mode=0o700, parents=True, exist_ok=True)
        path = self._files.history(workspace)
        with open(path, "a+b", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield file

    def _folder(self) -> Path:
        if not self._own:
            self._root.mkdir(mode=0o700, parents=True, exist_ok=True)
            folder = Path(mkdtemp(prefix="drafts-", dir=self._root))
            self._own = folder, _lock(folder)
        return self._own[0]

    def _take_over(self, workspace: str) -> None:
        """Of several drafts, the earlier ones go into the history."""
        for file in sorted(self._files.drafts(workspace), key=os.path.getmtime):
            with suppress(OSError, msgspec.DecodeError):
                if self._own and file.parent == self._own[0]:  # the workspace was renamed
                    self._adopt(workspace, msgspec.json.decode(file.read_bytes(), type=Unsent))
                    continue
                lock = _lock(file.parent)
                try:
                    self._adopt(workspace, msgspec.json.decode(file.read_bytes(), type=Unsent))
                    file.unlink()
                    file.parent.rmdir()
                finally:
                    os.close(lock)

    def _adopt(self, workspace: str, later: Unsent) -> None:
        earlier = self._drafts[workspace]
        if not (later.text or later.images):
            later.text, later.images = earlier.text, earlier.images
        elif earlier.text:
            self.remember(workspace, earlier.text)
        self._drafts[workspace] = later
        self.save(workspace)
