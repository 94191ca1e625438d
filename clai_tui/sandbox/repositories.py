"""Finds git repositories in writable folders, and the files in them that make git run a program."""

import os
import re
import stat
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress

from msgspec import Struct

from clai_tui.sandbox.access import Guard, Level, Repository

MOST_FOLDERS = 10_000
"""Searched below one writable folder, nearest first."""
DEPENDENCY_FOLDERS = frozenset({"node_modules", "site-packages", "__pycache__", ".venv", ".tox", ".cache"})

GIT_FOLDER = Guard(Level.READ, "git's hooks or config")
GIT_FILE = Guard(Level.READ, "git's hooks or config", is_folder=False)
GIT_CONTROL_PATH = (
    r"/\.git(/(modules/.+/|worktrees/[^/]+/)?(config|config\.worktree|commondir|hooks(/.*)?))?$"
)
"""The same files by name, for enforcers that can judge a path before it exists."""
MARKS_OF_GIT = frozenset({".git", "HEAD", "commondir", "objects", "refs"})
"""The names that can make a repository of the folder that holds them."""

_SETTLED_NS = 2_000_000_000
_LONGEST_CONFIG = 1 << 20
_MOST_INCLUDES = 50


class _Listing(Struct, frozen=True):
    inode: int
    changed_ns: int | None
    folders: tuple[str, ...]
    has_dot_git: bool
    is_git_folder: bool


class Repositories(Struct):
    guards: dict[str, Guard] = {}
    absent: set[str] = set()
    git_files: dict[str, Repository] = {}
    plain_folders: set[int] = set()
    searched: list[str] = []
    unfinished: list[str] = []
    """The roots with more folders than are searched."""
    hooks_paths: list[str] = []
    """From the user's own config, so they hold for each repository."""


def is_git_folder(has: Callable[[str], bool]) -> bool:
    """By the names in it: git takes such a folder for a repository, whatever it is called."""
    return has("HEAD") and (has("commondir") or (has("objects") and has("refs")))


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
    """Remembers each folder's listing, so an unchanged tree costs one `stat` a folder."""

    def __init__(self, home: str) -> None:
        self._home = home
        self._listings: dict[str, _Listing] = {}

    def start(self) -> Repositories:
        """With what the user's own git config includes, and the hooks that it names."""
        found = Repositories()
        configs = [f"{self._home}/.gitconfig", f"{self._home}/.config/git/config"]
        found.hooks_paths = self._add_configs(list(filter(os.path.exists, configs)), found)
        for hooks in found.hooks_paths:
            if hooks.startswith(("/", "~/")):
                self._add_hooks(self._absolute(hooks, "/"), found)
        return found

    def search(self, root: str, skip: set[str], found: Repositories) -> None:
        if len(self._listings) > 10 * MOST_FOLDERS:
            self._listings = {}
        pending = deque([root])
        for _ in range(MOST_FOLDERS):
            if not pending:
                return
            folder = pending.popleft()
            try:
                listing = self._list(folder)
            except PermissionError:
                # Its owner could open it again in the middle of a command.
                with suppress(OSError):
                    if os.lstat(folder).st_uid == os.geteuid():
                        found.guards[folder] = Guard(
                            Level.READ, "a folder that cannot be checked for git hooks"
                        )
                continue
            except OSError:
                continue
            found.searched.append(folder)
            if listing.has_dot_git:
                self._add_checkout(folder, found)
            if listing.is_git_folder:
                self._add_git_folder(folder, folder, found)
            elif not listing.has_dot_git:
                found.plain_folders.add(listing.inode)
            # Also below a git folder: three names must not hide the repositories in a workspace.
            stores = (f"{folder}/objects", f"{folder}/refs") if listing.is_git_folder else ()
            pending.extend(inner for inner in listing.folders if inner not in skip and inner not in stores)
        if pending:
            found.unfinished.append(root)

    def _list(self, folder: str) -> _Listing:
        status = os.lstat(folder)
        known = self._listings.get(folder)
        if known and known.changed_ns == status.st_ctime_ns and known.inode == status.st_ino:
            return known
        if not stat.S_ISDIR(status.st_mode):
            raise NotADirectoryError(folder)
        os.lstat(f"{folder}/.")
        names, folders = set(), []
        with os.scandir(folder) as entries:
            for entry in entries:
                names.add(name := entry.name)
                if entry.is_dir(follow_symlinks=False) and name != ".git" and name not in DEPENDENCY_FOLDERS:
                    folders.append(entry.path)
        # A second change within the clock's resolution would leave the time as it is.
        settled = time.time_ns() - status.st_ctime_ns > _SETTLED_NS
        changed_ns = status.st_ctime_ns if settled else None
        listing = _Listing(
            status.st_ino, changed_ns, tuple(folders), ".git" in names, is_git_folder(names.__contains__)
        )
        self._listings[folder] = listing
        return listing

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
