"""Which version of a workspace's AGENTS.md counts: the last that the operator wrote or approved.

A mount cannot cover a file that is missing, a link, or one that git must replace. So the version is noted
before an agent may write to the folder, and a change made meanwhile is held until the operator approves it.
"""

import hashlib
import os
import stat
import sys
import threading
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from clai_tui.config.disk import replace_file
from clai_tui.config.paths import SETTINGS_FOLDER
from clai_tui.protocol.plain_text import storable
from clai_tui.sandbox.pathwalk import is_within, open_exactly, resolve, upwards

NAME = "AGENTS.md"
LARGEST = 100_000
WHO_MAY_CHANGE = "only its main agent may change it, with write_file or edit_file and the operator's approval"


class Version(Struct, frozen=True):
    data: bytes = b""
    file: str = ""
    """Where the name leads, within the workspace. Empty if nothing has the name."""
    problem: str = ""

    @property
    def digest(self) -> str:
        return hashlib.sha256(msgspec.json.encode(self)).hexdigest()[:16]

    def changes_from(self, old: Version) -> str:
        from difflib import unified_diff

        def lines(version: Version) -> list[str]:
            link = [f"[a link to {version.file}]"] if version.file not in ("", NAME) else []
            problem = [f"[not read: {version.problem}]"] if version.problem else []
            text = version.data.decode("utf-8-sig", "backslashreplace").replace("\r\n", "\n")
            return [*link, *problem, *(text.removesuffix("\n").split("\n") if text else [])]

        return "\n".join(unified_diff(lines(old), lines(self), "in force", "proposed", lineterm=""))


def on_disk(folder: str) -> Version:
    """A link counts only within the workspace, as the common one to CLAUDE.md does."""
    if not os.path.lexists(name := f"{folder}/{NAME}"):
        return Version()
    file = NAME
    try:
        target, _ = resolve(name)
        if not is_within(target, folder) or SETTINGS_FOLDER in target[len(folder) :].lower().split("/"):
            return Version(file=file, problem="it is a link that leaves the workspace's files")
        file = storable(target[len(folder) + 1 :]) or NAME
        with ExitStack() as stack:
            stack.callback(os.close, descriptor := open_exactly(target, os.O_RDONLY))
            if not stat.S_ISREG(os.fstat(descriptor).st_mode):
                return Version(file=file, problem="it is not a regular file")
            data = os.read(descriptor, LARGEST + 1)
    except OSError as error:
        return Version(file=file, problem=error.strerror or str(error))
    if len(data) > LARGEST:
        return Version(file=file, problem=f"it is larger than the limit of {LARGEST:,} bytes")
    return Version(data, file)


def is_instructions(resolved: str, folder: str) -> bool:
    """By name, through a link of either kind, or in another case where the disk ignores case."""
    name = f"{folder}/{NAME}"
    if resolved == name or (sys.platform == "darwin" and resolved.casefold() == name.casefold()):
        return True
    with suppress(OSError):
        return os.path.lexists(name) and (
            os.path.realpath(name) == resolved or os.path.samefile(name, resolved)
        )
    return False


def can_be_mounted(folder: str, writable: Container[str]) -> bool:
    """Not in a repository, where a read-only file would stop a pull or a checkout halfway."""
    with suppress(OSError):
        is_plain = stat.S_ISREG(os.lstat(f"{folder}/{NAME}").st_mode)
        return is_plain and not any(_is_repository(above) for above in upwards(folder) if above in writable)
    return False


def _is_repository(folder: str) -> bool:
    return os.path.lexists(f"{folder}/.git")


class Instructions:
    """Safe to call from several threads. A mark on disk says that the noted version counts, not the file."""

    def __init__(self, records: Path) -> None:
        self._records = records
        self._writers: Counter[str] = Counter()
        self._lock = threading.RLock()
        self.held: dict[str, str] = {}
        """The folders last seen with a change that waits for approval, and its digest."""
        self.on_held: Callable[[], object] = lambda: None
        """Called on any thread, when `held` has changed."""

    def versions(self, folder: str) -> tuple[Version, Version]:
        """The one that counts, and the one on disk."""
        with self._lock:
            record, found = self._record(folder), on_disk(folder)
            marked = os.path.exists(f"{record}.mark")
            counted = _noted(record) if marked else found
            if marked and counted == found and not self._writers[folder]:
                os.unlink(f"{record}.mark")
            if counted != found and self.held.get(folder) != found.digest:
                self.held[folder] = found.digest
                self.on_held()
            elif counted == found and folder in self.held:
                del self.held[folder]
                self.on_held()
            return counted, found

    def is_marked(self, folder: str) -> bool:
        return os.path.exists(f"{self._record(folder)}.mark")

    def approve(self, folder: str, version: Version) -> None:
        with self._lock:
            _note(self._record(folder), version)
            self.versions(folder)

    @contextmanager
    def moving(self, folder: str, to: str, counted: Version) -> Iterator[None]:
        """Around a folder's renaming. Under its new name `counted` counts, from the first moment."""
        with self._lock:
            self._mark(self._record(to, now_at=folder), counted)
            try:
                yield
            finally:
                self.versions(folder)
                self.versions(to)

    @contextmanager
    def watch(self, folders: Iterable[str], refused: Callable[[str], None]) -> Iterator[None]:
        """Around anything that lets an agent write to these workspaces."""
        with ExitStack() as stack:
            for folder in folders:
                stack.callback(self._leave, folder, self._enter(folder), refused)
            yield

    def _enter(self, folder: str) -> Version:
        with self._lock:
            counted, found = self.versions(folder)
            self._mark(self._record(folder), counted)
            self._writers[folder] += 1
            return found

    def _leave(self, folder: str, before: Version, refused: Callable[[str], None]) -> None:
        with self._lock:
            self._writers -= Counter([folder])
            counted, found = self.versions(folder)
            if found in (counted, before):
                return
            outcome = "The change does not count until the operator approves it"
            if not before.file and not _is_repository(folder):
                aside = f"{NAME}.refused-{found.digest[:6]}"
                with suppress(OSError):
                    os.rename(f"{folder}/{NAME}", f"{folder}/{aside}")
                    outcome = f"It is now called {aside}"
                self.versions(folder)
        refused(f"{folder}/{NAME} changed during a command, but {WHO_MAY_CHANGE}. {outcome}.")

    def _mark(self, record: str, counted: Version) -> None:
        _note(record, counted)
        self._records.mkdir(mode=0o700, parents=True, exist_ok=True)
        os.close(os.open(f"{record}.mark", os.O_CREAT, 0o600))

    def _record(self, folder: str, now_at: str | None = None) -> str:
        """By inode too, so that a new workspace of an old name starts clean."""
        inode = 0
        with suppress(OSError):
            inode = os.stat(now_at or folder).st_ino
        return f"{self._records}/{hashlib.sha256(os.fsencode(f'{inode}:{folder}')).hexdigest()[:32]}"


def _noted(record: str) -> Version:
    with suppress(FileNotFoundError, msgspec.DecodeError), open(record, "rb") as file:
        return msgspec.json.decode(file.read(), type=Version)
    return Version()


def _note(record: str, version: Version) -> None:
    if _noted(record) != version:
        replace_file(Path(record), msgspec.json.encode(version))
