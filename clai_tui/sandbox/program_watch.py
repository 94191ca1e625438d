"""Holds a long-lived program's writes to a command's rules. It looks only if its folders changed shape."""

import os
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import anyio

from clai_tui.sandbox import instructions
from clai_tui.sandbox.access import Access, Level
from clai_tui.sandbox.folder_events import FolderEvents, Matters, named
from clai_tui.sandbox.folder_tree import changes_shape
from clai_tui.sandbox.git_watch import GitWatch
from clai_tui.sandbox.mounts import Layout
from clai_tui.sandbox.pathwalk import upwards
from clai_tui.sandbox.program_plan import ProgramPlan
from clai_tui.sandbox.repositories import GIT_FOLDER, Repositories
from clai_tui.sandbox.sandbox import Sandbox

_TRUSTED_SECONDS = 60
"""No event tells of a change made on another machine, or to what this one protects."""


class ProgramWatch:
    def __init__(self, sandbox: Sandbox, plan: ProgramPlan, access: Access, layout: Layout) -> None:
        self._sandbox = sandbox
        self._plan = plan
        self._access = access
        self._layout = layout
        self._finder = sandbox.policy.repositories
        self._events = FolderEvents()
        self._looking = anyio.Lock(fast_acquire=True)
        self._found_current: tuple[int, tuple[Path, ...]] | None = None
        """The version of the folders, and the workspaces, at the last look that found nothing new."""
        self._looked_at = 0.0
        self._spare: tuple[int, GitWatch] | None = None
        self._at_work: set[GitWatch] = set()

    async def is_outdated(self) -> bool:
        """Whether something to guard has appeared, or was replaced, where it can write."""
        async with self._looking:
            now = self._events.version(), tuple(self._sandbox.workspace_folders())
            if now == self._found_current and time.monotonic() - self._looked_at < _TRUSTED_SECONDS:
                return False
            self._found_current = None
            self._drop_spare()
            if await anyio.to_thread.run_sync(self._look, now[1]):
                return True
            self._found_current, self._looked_at = now, time.monotonic()
            return False

    @asynccontextmanager
    async def working(self, refused: Callable[[str], None]) -> AsyncIterator[None]:
        version = self._events.version()
        if self._spare and self._spare[0] != version:
            self._drop_spare()
        git, self._spare = self._spare[1] if self._spare else GitWatch(self._access), None
        was_current = self._found_current is not None and self._found_current[0] == version
        self._at_work.add(git)
        git.note_running()
        try:
            yield
        finally:
            self._at_work.remove(git)
            if was_current and self._events.version() == version:
                git.note_paused()
                self._drop_spare()
                self._spare = version, git
            else:
                with anyio.CancelScope(shield=True):
                    for undone in await anyio.to_thread.run_sync(git.finish, self._finder):
                        refused(undone)

    def beat(self) -> None:
        """Each second, so that it is known after a crash until when the changes were the program's."""
        for git in self._at_work:
            git.note_running()

    def close(self) -> None:
        self._drop_spare()
        self._events.close()

    def _drop_spare(self) -> None:
        if self._spare:
            self._spare[1].forget()
        self._spare = None

    def _look(self, workspaces: tuple[Path, ...]) -> bool:
        # With a grant that is missing, or too large to search, events would not tell all.
        if not self._access.notices:
            self._events.watch(self._places(self._finder.find(self._access.scope)))
        rules = self._access.rules
        if self._plan.access(workspaces).rules != rules:
            return True
        guarded = (m for m in self._layout.mounts if m.path in rules and rules[m.path].guard)
        return any(_identity(mount.path) != mount.identity for mount in guarded)

    def _places(self, found: Repositories) -> dict[str, list[Matters]]:
        """Where a repository could appear, and the way to each path that is guarded or granted."""
        access, names = self._access, defaultdict[str, set[str]](set)
        ruled = (path for path, rule in access.rules.items() if rule.guard or rule.on_host is Level.WRITE)
        for path in (*ruled, *access.fixed_links, *access.absent, *found.guards):
            for step in upwards(path):
                names[os.path.dirname(step)].add(os.path.basename(step))
        places = defaultdict[str, list[Matters]](list, {folder: [named(n)] for folder, n in names.items()})
        for shape in found.shapes.values():
            for folder in shape.folders:
                places[folder].append(_changes_shape)
        for path, guard in found.guards.items():
            if guard == GIT_FOLDER:
                places[path].append(lambda name, is_folder: True)
        for git_folder in {repository.folder for repository in found.git_files.values()}:
            places[git_folder].append(_changes_shape)
            places[f"{git_folder}/worktrees"].append(_changes_shape)
            for folder, inner, files in os.walk(f"{git_folder}/modules"):
                places[folder].append(_changes_shape)
                if "HEAD" in files:
                    inner.clear()
        return places


def _changes_shape(name: str, is_folder: bool) -> bool:
    return changes_shape(name, is_folder) or name in (instructions.NAME, "modules", "worktrees")


def _identity(path: str) -> tuple[int, int] | None:
    with suppress(OSError):
        status = os.lstat(path)
        return status.st_dev, status.st_ino
    return None
