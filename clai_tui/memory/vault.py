"""The files under a workspace's `memory/`. Agents can write there, so no link is followed. Blocks."""

import errno
import os
import stat
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from clai_tui.config.disk import read_limited
from clai_tui.config.drafts import draft_name
from clai_tui.memory.records import FOLDER, RUNS, SUFFIXES
from clai_tui.protocol.errors import NotFound, UsageError
from clai_tui.protocol.plain_text import exact
from clai_tui.sandbox.pathwalk import is_within, open_exactly, parent_of

HISTORY = f"{FOLDER}/.history"
RULES_FILE = f"{FOLDER}/.gitignore"
LEFT_BY_RUNS = (RUNS.rstrip("/"), HISTORY, RULES_FILE)
KEPT_VERSIONS = 20
LARGEST_NOTE = 20 << 20
_NOT_PLAIN = (errno.ELOOP, errno.ENOTDIR)

changing = threading.Lock()
"""Held from reading a note to replacing it. Not a lock on the file, which an agent could hold for ever."""


def is_note(path: str) -> bool:
    """Of a path relative to the workspace."""
    top, *names = path.split("/")
    visible = all(name and name[0] != "." and "\0" not in name for name in names)
    return top == FOLDER and visible and path.lower().endswith(SUFFIXES)


def filled_by_clai(folder: Path | str) -> tuple[str, ...]:
    """The paths of a workspace that its runs leave behind."""
    return tuple(f"{folder}/{path}" for path in LEFT_BY_RUNS)


def note_path(typed: str) -> str:
    """`memory/` and `.md` may be left out."""
    path = f"{FOLDER}/{typed.removeprefix(f'{FOLDER}/')}"
    path += "" if path.lower().endswith(SUFFIXES) else ".md"
    if not is_note(path):
        raise UsageError(f'"{exact(typed[:200])}" is not the path of a note under {FOLDER}/.')
    return path


class Vault:
    """Paths are relative to `folder`, the workspace's own with its links resolved."""

    def __init__(self, folder: Path | str) -> None:
        self._folder = str(folder)

    def read(self, path: str) -> str:
        with _explained(path):
            return self._bytes(path).decode("utf-8-sig")

    def create(self, path: str, text: str, modified: int | None = None) -> bool:
        """Whole or not at all. False, with nothing changed, if the name is taken."""
        with _explained(path):
            return self._create(path, text.encode(), modified)

    def remove(self, path: str, *, forever: bool = False) -> str | None:
        """Returns where it is kept. `forever` takes its earlier versions too."""
        with changing, _explained(path), self._parent(path) as (folder, name):
            if forever:
                os.unlink(name, dir_fd=folder)
                self._prune(path, keep=0)
                return None
            version = self._next_version(path)
            with self._parent(version, create=True) as (history, version_name):
                os.rename(name, version_name, src_dir_fd=folder, dst_dir_fd=history)
            self._prune(path, KEPT_VERSIONS)
            return version

    def remove_unless_edited(self, path: str, modified: int) -> None:
        """`modified` is what `create` was given."""
        with changing, suppress(NotFound), _explained(path), self._parent(path) as (folder, name):
            if os.stat(name, dir_fd=folder, follow_symlinks=False).st_mtime_ns == modified * 10**9:
                os.unlink(name, dir_fd=folder)

    def keep_version(self, path: str, data: bytes) -> None:
        """Call while holding `changing`."""
        with _explained(HISTORY):
            self._create(self._next_version(path), data, None)
            self._prune(path, KEPT_VERSIONS)

    def make_folder(self) -> None:
        with _explained(FOLDER), suppress(FileExistsError):
            os.mkdir(f"{self._folder}/{FOLDER}")

    def _bytes(self, path: str) -> bytes:
        descriptor = open_exactly(f"{self._folder}/{path}", os.O_RDONLY)
        if not stat.S_ISREG(os.fstat(descriptor).st_mode):
            os.close(descriptor)
            raise OSError(errno.EINVAL, "Not a regular file")
        with open(descriptor, "rb") as file:
            return read_limited(file, LARGEST_NOTE)

    def _create(self, path: str, data: bytes, modified: int | None) -> bool:
        with self._parent(path, create=True) as (folder, name):
            if _exists(name, folder):
                return False
            draft = draft_name()
            try:
                with open(
                    draft, "xb", opener=lambda n, flags: os.open(n, flags, 0o666, dir_fd=folder)
                ) as file:
                    file.write(data)
                    file.flush()
                    if modified is not None:
                        os.utime(file.fileno(), (modified, modified))
                    os.fsync(file.fileno())
                if _exists(name, folder):
                    return False
                os.rename(draft, name, src_dir_fd=folder, dst_dir_fd=folder)
            finally:
                with suppress(FileNotFoundError):
                    os.unlink(draft, dir_fd=folder)
            os.fsync(folder)
            return True

    def _next_version(self, path: str) -> str:
        self._create(f"{HISTORY}/.gitignore", b"*\n", None)
        seconds, fraction = divmod(time.time_ns(), 10**9)
        return (
            f"{_versions_of(path)}/{time.strftime('%Y-%m-%d-%H%M%S', time.gmtime(seconds))}.{fraction:09}.md"
        )

    def _prune(self, path: str, keep: int) -> None:
        with suppress(FileNotFoundError), self._parent(f"{_versions_of(path)}/any") as (folder, _):
            for name in sorted(os.listdir(folder), reverse=True)[keep:]:
                os.unlink(name, dir_fd=folder)

    @contextmanager
    def _parent(self, path: str, *, create: bool = False) -> Iterator[tuple[int, str]]:
        """The workspace's folder is never made: it may have been removed, or be on an unmounted disk."""
        top = f"{self._folder}/{FOLDER}"
        with ExitStack() as stack:
            walk = parent_of(f"{self._folder}/{path}", lambda above: create and is_within(above, top))
            handle, name = stack.enter_context(walk)
            folder = os.open(".", os.O_RDONLY | os.O_DIRECTORY, dir_fd=handle)
            stack.callback(os.close, folder)
            yield folder, name


def _versions_of(path: str) -> str:
    return f"{HISTORY}/{path.removeprefix(f'{FOLDER}/')}"


def _exists(name: str, folder: int) -> bool:
    try:
        os.stat(name, dir_fd=folder, follow_symlinks=False)
    except FileNotFoundError:
        return False
    return True


@contextmanager
def _explained(path: str) -> Iterator[None]:
    shown = exact(path[:300])
    try:
        yield
    except FileNotFoundError:
        raise NotFound(f"There is no {shown}.") from None
    except UnicodeDecodeError:
        raise UsageError(f"Cannot use {shown}: it is not UTF-8 text.") from None
    except OSError as error:
        cause = error.strerror
        if error.errno in _NOT_PLAIN:
            cause = "it is a link, or a folder on the way to it is a link or a file. Links are not followed"
        raise UsageError(f"Cannot use {shown}: {cause}.") from None
