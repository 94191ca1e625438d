"""What one agent may see and change. Bubblewrap, Seatbelt and the file tools all enforce this one model."""

from collections.abc import Mapping
from enum import IntEnum
from typing import NamedTuple

from msgspec import Struct

from clai_tui.sandbox.pathwalk import upwards


class Level(IntEnum):
    NONE = 0
    READ = 1
    WRITE = 2


class Guard(Struct, frozen=True):
    """Caps what a grant on a folder above gives. A grant by the path's own name lifts it, unless `final`."""

    most: Level
    what: str
    is_folder: bool = True
    """What to hold the name with while the path does not exist."""
    final: bool = False


class Rule(Struct, frozen=True):
    """Holds for a resolved path and all below it, down to the next rule."""

    level: Level
    guard: Guard | None = None
    private: str | None = None
    """The folder that the agent finds here instead of the host's."""

    @property
    def on_host(self) -> Level:
        return Level.NONE if self.private else self.level


NO_ACCESS = Rule(Level.NONE)


def nearest[T](table: Mapping[str, T], path: str) -> str | None:
    """The longest key that is `path` or a folder above it."""
    while path not in table:
        if path == "/":
            return None
        path = path.rpartition("/")[0] or "/"
    return path


def rule_at(rules: Mapping[str, Rule], path: str) -> Rule:
    return rules[found] if (found := nearest(rules, path)) else NO_ACCESS


class Repository(NamedTuple):
    folder: str
    """Git's own, such as `.git`."""
    checkout: str


class Scope(Struct, frozen=True):
    """Where repositories are searched for."""

    roots: tuple[str, ...] = ()
    skipped: frozenset[str] = frozenset()


class Access(Struct, frozen=True, kw_only=True):
    folder: str
    home: str
    tmp: str
    """These three are named as the agent's commands see them."""
    rules: dict[str, Rule]
    """Folders come before what is in them."""
    guards: dict[str, Guard]
    links: dict[str, str]
    """Links outside the rules that lead into them, such as /bin."""
    fixed_links: frozenset[str]
    """Writable links that lead to something guarded."""
    absent: frozenset[str]
    """Files that must not come to exist, and whose names cannot be held."""
    notices: tuple[str, ...]
    workspaces: tuple[str, ...] = ()
    """The folders of the workspaces that it can write to, in whole or in part."""
    git_files: dict[str, Repository] = {}
    """Each writable repository's own config files and hooks folder, unresolved."""
    scope: Scope = Scope()
    unfinished: tuple[str, ...] = ()
    """The roots with more folders than are searched."""
    plain_inodes: tuple[set[int], ...] = ()
    """For each root, the folders that were searched and are no repository."""
    journals: str = ""
    """Where running commands are noted, so that their git changes can be undone after a crash."""

    def rule(self, resolved: str) -> Rule:
        return rule_at(self.rules, resolved)

    def source(self, resolved: str) -> str:
        """Where on the host the agent's `resolved` is."""
        found = nearest(self.rules, resolved)
        if found and (private := self.rules[found].private):
            return private + resolved[len(found) :]
        return resolved

    def guard(self, resolved: str) -> Guard | None:
        """The guard that decides for a path, whether or not any grant reaches it."""
        above = [self.guards[path] for path in upwards(resolved) if path in self.guards]
        return next((guard for guard in above if guard.final), above[0] if above else None)

    def pinned_folders(self) -> set[str]:
        """Writable folders that must not be renamed, since that would free the name of something guarded."""
        guarded = [path for path, rule in self.rules.items() if rule.guard]
        pinned = set()
        for path in (*guarded, *self.fixed_links):
            for above in list(upwards(path))[1:]:
                if above in pinned or above in self.rules:
                    break
                if self.rule(above).on_host is Level.WRITE:
                    pinned.add(above)
        return pinned
