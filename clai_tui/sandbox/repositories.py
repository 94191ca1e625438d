"""Finds git repositories in writable folders, and the files in them that make git run a program."""

import os
import re
import threading
from collections.abc import Iterator
from contextlib import suppress

from msgspec import Struct

from clai_tui.sandbox.access import Guard, Level, Repository, Scope
from clai_tui.sandbox.folder_events import most_watches
from clai_tui.sandbox.folder_tree import FolderTree, Shape

UNCHECKED = Guard(Level.READ, "a folder that cannot be checked for git hooks")
GIT_FOLDER = Guard(Level.READ, "git's hooks or config")
GIT_FILE = Guard(Level.READ, "git's hooks or config", is_folder=False)
GIT_CONTROL_PATH = (
    r"/\.git(/(modules/.+/|worktrees/[^/]+/)?(config|config\.worktree|commondir|hooks(/.*)?))?$"
)
"""The same files by name, for enforcers that can judge a path before it exists."""

_MOST_TREES = 256
_MOST_LARGE_TREES = 8  # a user has 128 inotify instances
_LONGEST_CONFIG = 1 << 20
_MOST_INCLUDES = 50


class Repositories(Struct):
    guards: dict[str, Guard] = {}
    absent: set[str] = set()
    git_files: dict[str, Repository] = {}
    shapes: dict[str, Shape] = {}
    """By root."""
    hooks_paths: list[str] = []
    """From the user's own config, so they hold for each repository."""

    @property
    def unfinished(self) -> tuple[str, ...]:
        """The roots with more folders than are searched."""
        return tuple(root for root, shape in self.shapes.items() if not shape.is_whole)


def is_git_link(link: str) -> bool:
    """Git must create files beside these, so their folder cannot be frozen: `GitWatch` keeps them."""
    return ".git" in link.split("/")


def read_small(path: str) -> str:
    """The text of a regular file; empty for anything else."""
    with suppress(OSError, ValueError):
        if os.path.isfile(path):
            with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
                return os.fsdecode(file.read(_LONGEST_CONFIG) or b"").replace("\0", "")
    return ""


def config_values(config: str, key: str) -> list[str]:
    values = re.findall(rf'(?im)^(?:[ \t]*\[[^\]\n]*\])?[ \t]*{key}[ \t]*=((?:"[^"\n]*"|[^"#;\n])*)', config)
    return [text for value in values if (text := value.strip().replace('"', ""))]


class RepositoryFinder:
    """Blocks on the disk; safe to call from several threads."""

    def __init__(self, home: str) -> None:
        self._home = home
        self._trees: dict[str, FolderTree] = {}
        """The one used last comes last."""
        self._lock = threading.Lock()

    def find(self, scope: Scope) -> Repositories:
        found = self._users_own()
        for root in scope.roots:
            shape = found.shapes[root] = self._look(root, scope.skipped)
            found.guards |= dict.fromkeys(shape.closed, UNCHECKED)
            for checkout in shape.checkouts:
                self._add_checkout(checkout, found)
            for folder in shape.git_folders:
                self._add_git_folder(folder, folder, found)
        return found

    def _users_own(self) -> Repositories:
        """What the user's own git config includes, and the hooks that it names."""
        found = Repositories()
        configs = [f"{self._home}/.gitconfig", f"{self._home}/.config/git/config"]
        found.hooks_paths = self._add_configs(list(filter(os.path.exists, configs)), found)
        for hooks in found.hooks_paths:
            if hooks.startswith(("/", "~/")):
                self._add_hooks(self._absolute(hooks, "/"), found)
        return found

    def _look(self, root: str, skipped: frozenset[str]) -> Shape:
        with self._lock:
            tree = self._trees.pop(root) if root in self._trees else FolderTree(root)
            self._trees[root] = tree
        size, shape = tree.size, tree.look(skipped)
        if tree.size > size:
            with self._lock:
                surplus = [self._trees.pop(old) for old in self._surplus()]
            for old_tree in surplus:
                old_tree.close()
        return shape

    def _surplus(self) -> list[str]:
        """Those used longest ago, past what memory and the kernel's watches allow."""
        surplus, large, watches = [], 0, 0
        for count, (root, tree) in enumerate(reversed(self._trees.items())):
            if tree.is_large:
                large, watches = large + 1, watches + tree.size
            too_large = large > _MOST_LARGE_TREES or (large > 2 and watches > most_watches())
            if count >= _MOST_TREES or (tree.is_large and too_large):
                surplus.append(root)
        return surplus

    def _add_checkout(self, checkout: str, found: Repositories) -> None:
        git_folder = f"{checkout}/.git"
        if not os.path.isdir(git_folder):
            found.guards[git_folder] = GIT_FILE
            if not (pointer := re.match(r"gitdir: (.+)", read_small(git_folder))):
                return
            git_folder = os.path.join(checkout, pointer[1].strip())
        self._add_git_folder(git_folder, checkout, found)

    def _add_git_folder(self, folder: str, checkout: str, found: Repositories) -> None:
        common = folder
        if pointer := read_small(f"{folder}/commondir").strip():
            found.guards[f"{folder}/commondir"] = GIT_FILE
            common = os.path.join(folder, pointer)
        else:
            # git would take its config and hooks from the folder that this file names.
            found.absent.add(f"{folder}/commondir")
        if f"{common}/config" in found.guards and common == folder == checkout:
            return
        self._add_hooks(f"{common}/hooks", found)
        worktrees = _entries(f"{common}/worktrees")
        for worktree in worktrees:
            found.guards[f"{worktree}/commondir"] = GIT_FILE
        configs = [f"{common}/config"]
        if "worktreeconfig" in read_small(configs[0]).lower():
            configs += [f"{each}/config.worktree" for each in (common, *worktrees)]
        found.git_files |= dict.fromkeys([*configs, f"{common}/hooks"], Repository(common, checkout))
        for hooks in (*self._add_configs(configs, found), *found.hooks_paths):
            self._add_hooks(self._absolute(hooks, checkout), found)
        for module in _submodules(f"{common}/modules"):
            self._add_git_folder(module, module, found)

    def _add_configs(self, configs: list[str], found: Repositories) -> list[str]:
        """With what they include. Returns the hooks folders that they name."""
        hooks_paths = []
        for count, config in enumerate(configs):
            found.guards[config] = GIT_FILE
            text = read_small(config)
            hooks_paths += config_values(text, "hooksPath")
            if count < _MOST_INCLUDES:
                for section in re.findall(r"(?i)\[include[^\]\n]*\]([^\[]*)", text):
                    beside = os.path.dirname(config)
                    configs += [self._absolute(path, beside) for path in config_values(section, "path")]
        return hooks_paths

    def _add_hooks(self, folder: str, found: Repositories) -> None:
        found.guards[folder] = GIT_FOLDER
        with suppress(OSError), os.scandir(folder) as hooks:
            found.guards.update((hook.path, GIT_FILE) for hook in hooks if hook.is_symlink())

    def _absolute(self, path: str, base: str) -> str:
        return self._home + path[1:] if path.startswith("~/") else os.path.join(base, path)


def _entries(folder: str) -> list[str]:
    with suppress(OSError), os.scandir(folder) as entries:
        return [entry.path for entry in entries if entry.is_dir(follow_symlinks=False)]
    return []


def _submodules(folder: str) -> Iterator[str]:
    pending = [] if os.path.islink(folder) else _entries(folder)
    while pending:
        if os.path.exists(f"{(inner := pending.pop())}/HEAD"):
            yield inner
        else:
            pending += _entries(inner)
