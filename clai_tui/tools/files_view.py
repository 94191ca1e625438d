"""The disk as one agent sees it, for the file tools: the same view that its shell has."""

import os
import re
import stat
from abc import abstractmethod
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import BinaryIO

import anyio

from clai_tui.config.masking import Masker
from clai_tui.config.tool_folders import NEVER_SEARCHED
from clai_tui.memory.records import FOLDER
from clai_tui.memory.vault import filled_by_clai
from clai_tui.sandbox.access import Access, Level, nearest
from clai_tui.sandbox.folder_tree import is_git_folder
from clai_tui.sandbox.instructions import WHO_MAY_CHANGE, is_instructions
from clai_tui.sandbox.pathwalk import is_within, link_target, open_exactly, resolve, upwards
from clai_tui.sandbox.protected import INSTRUCTIONS
from clai_tui.sandbox.repositories import GIT_CONTROL_PATH
from clai_tui.sandbox.sandbox import Sandbox
from clai_tui.tools.base import Arguments, Caller, Denied, Output, Tool, ToolError


def steers_agents(resolved: str, access: Access) -> str | None:
    if any(is_instructions(resolved, folder) for folder in access.workspaces):
        return f"it is {INSTRUCTIONS.what}, and {WHO_MAY_CHANGE}"
    return None


class FileView:
    def __init__(self, access: Access, masker: Masker) -> None:
        self.access = access
        self.masker = masker

    def resolve(self, typed: str, level: Level, *, approved: bool = False) -> str:
        """The path with its links followed, if the agent may use it. `approved` opens AGENTS.md."""
        access = self.access
        expanded = access.home + typed[1:] if typed.partition("/")[0] == "~" else typed
        path, _ = resolve(os.path.join(access.folder, expanded), self._read_link)
        rule = access.rule(path)
        verb = "write" if level is Level.WRITE else "read"
        if level is Level.WRITE and not approved and (reason := steers_agents(path, access)):
            raise Denied(f"You may not write {path}: {reason}.", "no write grant")
        if rule.level < level and not (approved and rule.guard is INSTRUCTIONS):
            guard = access.guard(path)
            hint = f"it is {guard.what}" if guard else "request_access can ask the operator for it"
            raise Denied(f"You may not {verb} {path}: {hint}.", f"no {verb} grant")
        if level is Level.WRITE and (reason := self._steers_git(path)):
            raise Denied(f"You may not write {path}: {reason}.", "no write grant")
        return path

    def open(self, path: str, flags: int = os.O_RDONLY) -> BinaryIO:
        """A resolved path. Fails if a link has appeared on the way since."""
        descriptor = open_exactly(self.access.source(path), flags, make_folders=bool(flags & os.O_CREAT))
        mode = os.fstat(descriptor).st_mode
        if not stat.S_ISREG(mode):
            os.close(descriptor)
            raise ToolError(
                f"{path} is {'a folder; use glob' if stat.S_ISDIR(mode) else 'not a regular file'}."
            )
        return open(descriptor, "rb" if flags == os.O_RDONLY else "r+b")

    def walk(self, root: str, deepest: float) -> Iterator[tuple[str, bool]]:
        """Each readable path below a resolved folder, and whether it is a folder. Links are not followed."""
        pending, own = [(root, 1)], self.access.folder
        bulk = () if is_within(root, f"{own}/{FOLDER}") else filled_by_clai(own)
        while pending:
            path, depth = pending.pop()
            try:
                entries = self._entries(path)
            except OSError:
                if path == root:
                    raise
                continue
            inner = [(f"{path.rstrip('/')}/{name}", is_folder) for name, is_folder in entries]
            inner = [entry for entry in inner if self.access.rule(entry[0]).level]
            yield from inner
            if depth < deepest:
                folders = [
                    p for p, is_folder in inner if is_folder and os.path.basename(p) not in NEVER_SEARCHED
                ]
                pending += [(folder, depth + 1) for folder in reversed(folders) if folder not in bulk]

    def shown(self, path: str) -> str:
        return path.removeprefix(self.access.folder + "/")

    def _steers_git(self, path: str) -> str | None:
        """Why writing a path could make git run a program, even in its reading commands."""
        access, control = self.access, "it is git's hooks or config"
        granted = nearest(access.rules, path) or "/"
        if re.search(GIT_CONTROL_PATH, path, re.I) and not re.search(GIT_CONTROL_PATH, granted, re.I):
            return control
        own_config = path.removeprefix(access.home) in ("/.gitconfig", "/.config/git/config")
        if own_config and granted == access.home:
            return f"{control}; use `git config --global`"
        for inner, folder in pairwise(upwards(path)):
            if not is_within(folder, granted):
                break
            name = os.path.basename(inner).lower()

            def has(entry: str, folder: str = folder) -> bool:
                return os.path.lexists(f"{access.source(folder)}/{entry}")

            if is_git_folder(has):
                if name in ("config", "config.worktree", "commondir", "hooks"):
                    return control
            elif is_git_folder(lambda entry: entry.lower() == name or has(entry)):  # noqa: B023
                return f"it would make {folder} a git repository; use `git init`"
        return None

    def _entries(self, path: str) -> list[tuple[str, bool]]:
        descriptor = open_exactly(self.access.source(path), os.O_RDONLY | os.O_DIRECTORY)
        try:
            with os.scandir(descriptor) as entries:
                return sorted((entry.name, entry.is_dir(follow_symlinks=False)) for entry in entries)
        finally:
            os.close(descriptor)

    def _read_link(self, path: str) -> str | None:
        if path in self.access.links:
            return self.access.links[path]
        return link_target(self.access.source(path)) if self.access.rule(path).level else None


class FileTool[A: Arguments](Tool[A]):
    """Does its work in a thread, on the access that the agent has at that moment."""

    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox = sandbox

    async def execute(self, arguments: A, caller: Caller) -> Output:
        return await self._in_thread(self.work, arguments, await self._view(caller))

    async def _view(self, caller: Caller) -> FileView:
        access = await self._sandbox.access(caller.agent, to_write=not self.concurrent)
        for notice in access.notices:
            caller.notice(notice)
        return FileView(access, caller.masker)

    async def _in_thread[T](self, work: Callable[[A, FileView], T], arguments: A, view: FileView) -> T:
        try:
            return await anyio.to_thread.run_sync(work, arguments, view, abandon_on_cancel=self.concurrent)
        except FileNotFoundError as error:
            raise ToolError(
                "No such file or folder. If it lies outside your grants, request_access can ask for it."
            ) from error
        except (OSError, ValueError) as error:
            raise ToolError(f"{getattr(error, 'strerror', None) or error}.") from error

    @abstractmethod
    def work(self, arguments: A, view: FileView) -> Output: ...
