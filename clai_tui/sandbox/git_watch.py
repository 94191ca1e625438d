"""Undoes what mounts cannot prevent in git folders: a swapped link, a redirect, hooks in a new repository."""

import json
import logging
import math
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import msgspec

from clai_tui.sandbox.access import Access, Level, Repository
from clai_tui.sandbox.folder_tree import MOST_FOLDERS
from clai_tui.sandbox.git_settings import commented_out, risky_settings
from clai_tui.sandbox.pathwalk import link_target, open_exactly, parent_of
from clai_tui.sandbox.repositories import (
    GIT_FILE,
    GIT_FOLDER,
    UNCHECKED,
    Repositories,
    RepositoryFinder,
    config_values,
    is_git_link,
    read_small,
)

_FILE_CLOCK = 5  # CLOCK_REALTIME_COARSE, which stamps files and lags the exact clock
_LAST_LOOK_NS = 2_000_000_000
"""How long a command may have run after its journal was last touched."""


class _Start(msgspec.Struct, frozen=True):
    access: Access
    time_ns: int
    links: dict[str, str | None]
    absent: list[str]
    configs: dict[str, str]

    @classmethod
    def now(cls, access: Access) -> _Start:
        return cls(
            access,
            time.clock_gettime_ns(_FILE_CLOCK),
            {link: link_target(link) for link in access.fixed_links if is_git_link(link)},
            [path for path in access.absent if not os.path.lexists(path)],
            {path: read_small(path) for path, rule in access.rules.items() if rule.guard == GIT_FILE},
        )


def undo_after_crash(journals: Path, finder: RepositoryFinder) -> None:
    """For the commands that were running when the last runtime was killed."""
    log = logging.getLogger(__name__)
    for journal in list(journals.glob("*")):
        try:
            start = msgspec.convert(json.loads(journal.read_bytes()), _Start)
        except ValueError as error:
            log.warning("Cannot check an interrupted command's git changes: %s", error)
        else:
            watch = GitWatch(start.access, start, journal.stat().st_mtime_ns + _LAST_LOOK_NS)
            for undone in watch.finish(finder):
                log.warning("After an interrupted command: %s", undone)
        journal.unlink()


class GitWatch:
    """Made before a command starts."""

    def __init__(self, access: Access, start: _Start | None = None, ended_ns: float = math.inf) -> None:
        self._before = access
        self._start = start or _Start.now(access)
        self._ended_ns = ended_ns
        self._journal: Path | None = None
        guarded = {path: rule.guard for path, rule in access.rules.items() if rule.guard}
        self._hook_folders = [path for path, guard in guarded.items() if guard == GIT_FOLDER]
        self._covered = {
            path: inode
            for path, guard in guarded.items()
            if guard not in (GIT_FILE, GIT_FOLDER)
            and access.rule(os.path.dirname(path)).on_host is Level.WRITE
            and (inode := _inode(path))
        }

    def tampered(self) -> list[str]:
        """Any of these stops the command. A mount falls away when its path is replaced from outside."""
        self.note_running()
        return self._redirected() + [path for path, inode in self._covered.items() if _inode(path) != inode]

    def finish(self, finder: RepositoryFinder) -> list[str]:
        """Once the command has ended. Returns what it did, and what it could not check."""
        undone = list(self._restore())
        after = finder.find(self._before.scope)
        undone += [*self._disarm_new(after), *self._newly_unchecked(after)]
        self.forget()
        return undone

    def _newly_unchecked(self, after: Repositories) -> Iterator[str]:
        for root in set(after.unfinished).difference(self._before.unfinished):
            yield f"{root} grew past {MOST_FOLDERS:,} folders: the deepest were not checked for git hooks."
        for path, guard in after.guards.items():
            if guard == UNCHECKED and path not in self._before.guards:
                yield f"{path} was closed during a command, so it was not checked for git hooks."

    def _restore(self) -> Iterator[str]:
        for path in self._redirected():
            if self._changed_later(path):
                continue
            try:
                with suppress(FileNotFoundError):
                    _set_aside(path)
                if target := self._start.links.get(path):
                    with parent_of(path) as (folder, name):
                        os.symlink(target, name, dir_fd=folder)
                yield f"Undid a change to {path}, which decides what git runs."
            except FileNotFoundError:
                continue  # the whole repository was moved or deleted from outside
            except OSError as error:
                yield f"Could not undo a change to {path}, which decides what git runs: {error.strerror}."
        for path, text in self._start.configs.items():
            if (now := read_small(path)) != text and risky_settings(now) - risky_settings(text):
                yield f"{path} gained settings that can run a program. If they are not yours, remove them."

    def _disarm_new(self, after: Repositories) -> Iterator[str]:
        """Repositories that the command made were writable throughout. Yields what it did.

        Only a git folder's own files are changed, never what they name or link to.
        """
        for typed, repository in after.git_files.items():
            if typed in self._before.git_files:
                continue
            folder, name = os.path.split(typed)
            path = f"{os.path.realpath(folder)}/{name}"
            if self._before.rule(path).on_host is not Level.WRITE or not os.path.lexists(path):
                continue
            try:
                yield from (self._disable_hooks if name == "hooks" else self._disable_settings)(
                    path, repository
                )
            except OSError as error:
                yield f"Could not check the new {path}, which decides what git runs: {error.strerror}."

    def note_running(self) -> None:
        """For `undo_after_crash`."""
        with suppress(OSError):  # a full disk must not stop the command that would free it
            if self._journal:
                os.utime(self._journal)
            elif self._before.journals:
                os.makedirs(self._before.journals, mode=0o700, exist_ok=True)
                self._journal = Path(self._before.journals, os.urandom(8).hex())
                self._journal.write_text(json.dumps(msgspec.to_builtins(self._start)))

    def note_paused(self) -> None:
        """Until it is noted as running again, no change is the command's."""
        with suppress(OSError):
            if self._journal:
                os.utime(self._journal, (0, 0))

    def forget(self) -> None:
        if self._journal:
            self._journal.unlink(missing_ok=True)

    def _changed_later(self, path: str) -> bool:
        return os.path.lexists(path) and os.lstat(path).st_ctime_ns > self._ended_ns

    def _redirected(self) -> list[str]:
        swapped = [link for link, target in self._start.links.items() if link_target(link) != target]
        return swapped + [path for path in self._start.absent if os.path.lexists(path)]

    def _disable_hooks(self, hooks: str, repository: Repository) -> Iterator[str]:
        if not (new := [hook for hook in self._unknown_hooks(hooks) if not self._changed_later(hook)]):
            return
        if self._was_moved_in(repository, hooks, *new):
            yield _left_alone(hooks)
            return
        for hook in [hooks] if os.path.islink(hooks) else new:
            yield f"Disabled the new git hook {hook}, by renaming it to {_set_aside(hook)}."

    def _disable_settings(self, config: str, repository: Repository) -> Iterator[str]:
        def is_copied(section: str, line: str) -> bool:
            hooks = [os.path.join(repository.checkout, path) for path in config_values(line, "hooksPath")]
            included = [os.path.join(repository.folder, path) for path in config_values(line, "path")]
            return (
                (section, line) in self._known_settings
                and not any(map(self._unknown_hooks, hooks))
                and all(risky_settings(read_small(file)) <= self._known_settings for file in included)
            )

        data = os.fsencode(commented_out(text := read_small(config), is_copied))
        if self._changed_later(config) or (
            data == os.fsencode(text) and os.path.getsize(config) == len(data)
        ):
            return
        if self._was_moved_in(repository, config):
            yield _left_alone(config)
            return
        try:  # in place, so that another command's mount on it stays
            descriptor = open_exactly(config, os.O_WRONLY | os.O_TRUNC)
        except OSError:  # a link, or read-only
            _set_aside(config)
            descriptor = open_exactly(config, os.O_WRONLY | os.O_CREAT | os.O_EXCL)
        with open(descriptor, "wb") as file:
            file.write(data)
        yield f"Commented out settings in the new {config} that could make git run a program."

    def _was_moved_in(self, repository: Repository, *paths: str) -> bool:
        """Whether these predate the command, and it did not make a repository of a plain folder."""
        return all(os.lstat(path).st_ctime_ns < self._start.time_ns for path in paths) and not any(
            _inode(folder) in plain for folder in repository for plain in self._before.plain_inodes
        )

    def _unknown_hooks(self, folder: str) -> list[str]:
        try:
            return [path for path, hook in _hooks(folder).items() if hook not in self._known_hooks]
        except PermissionError:  # git needs no right to list it
            return [folder]

    @cached_property
    def _known_hooks(self) -> set[tuple[str, str]]:
        """Those that the command could not change. A copy of one gives it nothing new."""
        known: set[tuple[str, str]] = set()
        for folder in self._hook_folders:
            with suppress(PermissionError):
                known.update((name, text) for name, text in _hooks(folder).values() if text)
        return known

    @cached_property
    def _known_settings(self) -> set[tuple[str, str]]:
        return {setting for text in self._start.configs.values() for setting in risky_settings(text)}


def _hooks(folder: str) -> dict[str, tuple[str, str]]:
    """The name and text of each, by path. Git runs no hook whose name has a dot."""
    with suppress(FileNotFoundError, NotADirectoryError):
        paths = {name: f"{folder}/{name}" for name in os.listdir(folder) if "." not in name}
        return {path: (name, read_small(path)) for name, path in paths.items()}
    return {}


def _inode(path: str) -> int | None:
    with suppress(OSError):
        return os.lstat(path).st_ino
    return None


def _left_alone(path: str) -> str:
    return f"{path} was moved here and can make git run a program. If you did not move it, check it."


def _set_aside(path: str) -> str:
    """Returns the new name."""
    with parent_of(path) as (folder, name):
        if (mode := os.fstat(folder).st_mode) & 0o700 != 0o700:
            os.chmod(f"/proc/self/fd/{folder}", mode | 0o700)
        aside = f"{name}.disabled-{os.urandom(3).hex()}"
        os.rename(name, aside, src_dir_fd=folder, dst_dir_fd=folder)
    return aside
