"""Works out an agent's `Access` from its settings and the state of the disk."""

import os
import sys
import threading
import time
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from clai_tui.config.agents import Agent
from clai_tui.config.paths import SETTINGS_FOLDER, Paths
from clai_tui.config.skill_names import copy_of
from clai_tui.sandbox import instructions, protected
from clai_tui.sandbox.access import Access, Guard, Level, Rule, Scope, nearest, rule_at
from clai_tui.sandbox.folder_tree import MOST_FOLDERS
from clai_tui.sandbox.git_watch import undo_after_crash
from clai_tui.sandbox.ledger import Ledger
from clai_tui.sandbox.machine import Guards, Machine, survey
from clai_tui.sandbox.pathwalk import is_within, link_target, resolve, upwards
from clai_tui.sandbox.repositories import Repositories, RepositoryFinder

SURVEY_SECONDS = 10
KERNEL_FOLDERS = ("/proc", "/dev")


class Policy:
    """Blocks on the disk; safe to call from several threads."""

    def __init__(self, paths: Paths, *, has_mounts: bool = sys.platform == "linux") -> None:
        self._paths = paths
        self._has_mounts = has_mounts
        self._typed_home = os.path.expanduser("~")
        self.home = os.path.realpath(self._typed_home)
        self._managed = os.path.realpath(paths.workspaces)
        self._lock = threading.Lock()
        self._machine: Machine | None = None
        self._surveyed_at = 0.0
        self._folders: tuple[Path, ...] = ()
        self._adopted: list[str] = []
        self._ever_writable = Ledger(paths.state / "sandbox" / "writable")
        self.repositories = RepositoryFinder(self.home)
        self._journals = paths.state / "sandbox" / "commands"
        self._recovered = False
        self.instructions = instructions.Instructions(paths.state / "instructions")
        self.logins: dict[str, Guard] = {}
        """Of the coding CLIs whose providers move them. Replaced whole, never changed."""

    def absolute(self, typed: str, folder: str) -> str:
        if typed == "~" or typed.startswith("~/"):
            return self.home + typed[1:]
        return os.path.join(folder, typed)

    def access(self, agent: Agent, workspaces: Collection[Path], *, to_write: bool = True) -> Access:
        """Without `to_write`, repositories are not searched for: they matter only to writers."""
        machine = self._refresh(workspaces)
        folder, confined = str(agent.folder), agent.settings.shell == "off"
        notices: list[str] = []
        links = machine.links | resolve(self._typed_home)[1]
        grants = {} if confined else self._grants(agent, links, notices)
        grants[folder] = Level.WRITE

        read_link = cache(link_target)
        guards = Guards(dict(machine.guards.at), machine.guards.links | machine.programs.links)
        guards.add(self.logins, read_link)
        for path, guard in machine.programs.at.items():
            if not is_within(path, folder):
                guards.at.setdefault(path, guard)
        near = list(self._workspaces_near([*grants, *machine.readable]))
        for other in near:
            guards.at.setdefault(other, protected.OTHER_WORKSPACE)
            guards.add({f"{other}/{SETTINGS_FOLDER}": protected.WORKSPACE_SETTINGS}, read_link)
        guards.add({f"{folder}/{SETTINGS_FOLDER}": protected.WORKSPACE_SETTINGS}, read_link)
        guards.add({f"{folder}/{SETTINGS_FOLDER}/workspace.toml": protected.WORKSPACE_FILE}, read_link)
        self._drop_refused(grants, guards.at, folder, notices)
        written = _protect_instructions(near, grants, guards.at)
        skills = (os.path.realpath(copy_of(self._paths, name)) for name in agent.settings.skills)
        grants |= dict.fromkeys(filter(os.path.isdir, skills), Level.READ)

        found, scope = Repositories(), Scope()
        if to_write:
            skip = {path for path, guard in guards.at.items() if guard is not protected.SYSTEM}
            roots = tuple(path for path, level in grants.items() if level is Level.WRITE)
            scope = Scope(roots, frozenset(skip.union(grants, KERNEL_FOLDERS, ["/sys"])))
            found = self.repositories.find(scope)
            guards.add(found.guards, read_link)
            notices += [
                f"{root} has over {MOST_FOLDERS:,} folders: git hooks in the deepest are not protected."
                for root in found.unfinished
            ]

        scratch = os.path.realpath(self._paths.scratch(agent.workspace))
        private = {"/tmp": f"{scratch}/tmp", self.home: f"{scratch}/home/{agent.name}"}
        home, tmp = self.home, "/tmp"
        readable = set()
        if confined:
            private = {}
        else:
            hidden = {path: guard for path, guard in guards.at.items() if guard.most is Level.NONE}
            readable = {path for path in machine.readable if not nearest(hidden, path)} | machine.essential
            if not (self._has_mounts and agent.settings.sandbox):
                home, tmp, private = private[self.home], private["/tmp"], {}
                grants |= {home: Level.WRITE, tmp: Level.WRITE}
            elif self.home in ("/", "/tmp"):
                home = tmp
                private = {"/tmp": f"{scratch}/tmp"}
        rules = _rules(grants, readable, guards.at, private, folder)
        links = {link: target for link, target in links.items() if not rule_at(rules, link).on_host}
        _shield_private_tmp(rules, links)
        _shield_python(rules)
        if private and rule_at(rules, tmp).level is Level.READ:
            tmp = "/dev/shm"  # on disk, and the workspace's own

        def writable(paths: Iterable[str]) -> frozenset[str]:
            return frozenset(path for path in paths if rule_at(rules, path).on_host is Level.WRITE)

        return Access(
            folder=folder,
            home=home,
            tmp=tmp,
            rules=dict(sorted(rules.items())),
            guards=guards.at,
            links=links,
            fixed_links=writable(guards.links),
            absent=writable(_in_resolved_folders(found.absent, read_link)),
            notices=tuple(notices),
            workspaces=written,
            git_files=found.git_files,
            scope=scope,
            unfinished=found.unfinished,
            plain_inodes=tuple(shape.plain_inodes for shape in found.shapes.values()),
            journals=str(self._journals),
        )

    @property
    def ever_writable(self) -> frozenset[str]:
        """Each path outside the workspaces that an agent has held a write grant on."""
        return self._ever_writable.paths

    def is_writable_by_agents(self, path: str) -> bool:
        """Whether any agent, now or in the past, could have put something at this resolved path."""
        folder = os.path.dirname(path)
        return self._is_in_workspace(folder) or not self._ever_writable.paths.isdisjoint(upwards(folder))

    def _is_in_workspace(self, path: str) -> bool:
        return any(above == self._managed or self._is_adopted(above) for above in upwards(path))

    def _refresh(self, workspaces: Collection[Path]) -> Machine:
        with self._lock:
            if not self._recovered:
                self._recovered = True
                undo_after_crash(self._journals, self.repositories)
            if (folders := tuple(workspaces)) != self._folders:
                names = map(str, folders)
                adopted = sorted(name for name in names if os.path.dirname(name) != self._managed)
                if adopted != self._adopted:
                    self._adopted, self._machine = adopted, None
                self._folders = folders
            if self._machine is None or time.monotonic() - self._surveyed_at > SURVEY_SECONDS:
                self._machine = survey(
                    self._paths, self.home, self._is_in_workspace, self.is_writable_by_agents
                )
                self._surveyed_at = time.monotonic()
            return self._machine

    def _is_adopted(self, path: str) -> bool:
        adopted = self._adopted
        index = bisect_left(adopted, path)
        return adopted[index : index + 1] == [path]

    def _workspaces_near(self, roots: Iterable[str]) -> Iterator[str]:
        """Those inside or around `roots`. The rest are out of sight anyway, however many they are."""
        adopted = self._adopted
        for root in roots:
            base = root.rstrip("/")
            yield from adopted[bisect_left(adopted, base + "/") : bisect_left(adopted, base + "0")]
            for above in upwards(root):
                if above.rpartition("/")[0] == self._managed or self._is_adopted(above):
                    yield above

    def _grants(self, agent: Agent, links: dict[str, str], notices: list[str]) -> dict[str, Level]:
        asked = []
        for level, entries in ((Level.READ, agent.settings.read), (Level.WRITE, agent.settings.write)):
            for typed in entries:
                try:
                    path, followed = resolve(self.absolute(typed, str(agent.folder)))
                    os.lstat(path)
                    asked.append((typed, level, path, followed))
                except FileNotFoundError:
                    notices.append(f"The grant {typed} is skipped: it does not exist.")
                except (OSError, ValueError) as error:
                    notices.append(f"The grant {typed} is skipped: {error}")
        grants: dict[str, Level] = {}
        writable = {path: level for _, level, path, _ in asked if level is Level.WRITE}
        for typed, level, path, followed in asked:
            loose = [
                link
                for link in followed
                if self.is_writable_by_agents(link)
                or is_within(link, str(agent.folder))
                or nearest(writable, link)
            ]
            if loose:
                notices.append(
                    f"The grant {typed} is skipped: it goes through the link {loose[0]}, which an agent "
                    f"could have made. If {path} is what you mean, grant it by that name."
                )
            else:
                grants[path] = max(level, grants.get(path, level))
                links.update(followed)
        with self._lock:
            granted = (path for path, level in grants.items() if level is Level.WRITE)
            self._ever_writable.replace(self._ever_writable.paths.union(granted))
        return grants

    def _drop_refused(
        self, grants: dict[str, Level], guards: dict[str, Guard], folder: str, notices: list[str]
    ) -> None:
        for path in list(grants):
            if path != folder and (reason := self.never_granted(path, guards)):
                del grants[path]
                notices.append(f"The grant {path} is skipped: {reason}.")

    def never_granted(self, path: str, guards: dict[str, Guard]) -> str | None:
        """Why not even a grant by name opens a resolved path, if it does not."""
        if path == self._managed:
            return "each workspace is granted by its own name"
        if any(is_within(path, folder) for folder in KERNEL_FOLDERS):
            return "the sandbox has its own /proc and /dev"
        for above in upwards(path):
            if (guard := guards.get(above)) and guard.final:
                return f"no agent may reach {guard.what}"
            if os.path.basename(above) == SETTINGS_FOLDER and os.path.exists(f"{above}/workspace.toml"):
                return f"no agent may reach {protected.WORKSPACE_SETTINGS.what}"
        return None


def _in_resolved_folders(paths: Iterable[str], read_link: Callable[[str], str | None]) -> Iterator[str]:
    for folder, name in map(os.path.split, paths):
        with suppress(OSError):
            yield f"{resolve(folder, read_link)[0]}/{name}"


def _protect_instructions(
    workspaces: Iterable[str], grants: dict[str, Level], guards: dict[str, Guard]
) -> tuple[str, ...]:
    """Returns the workspaces that have a write grant at or inside them. One from above stops there."""
    writable = {path for path, level in grants.items() if level is Level.WRITE}
    written = sorted({above for path in writable for above in upwards(path)}.intersection(workspaces))
    for folder in written:
        if instructions.can_be_mounted(folder, writable):
            guards[f"{folder}/{instructions.NAME}"] = protected.INSTRUCTIONS
    return tuple(written)


def _rules(
    grants: dict[str, Level],
    readable: set[str],
    guards: dict[str, Guard],
    private: dict[str, str],
    folder: str,
) -> dict[str, Rule]:
    """From the top down: a guard caps what comes from above, and a grant at or below it adds again."""
    rules: dict[str, Rule] = {}
    if "/" in grants:
        guards = guards | dict.fromkeys(KERNEL_FOLDERS, Guard(Level.NONE, "the host's kernel files"))
    for path in sorted({*grants, *readable, *guards, *private}):
        above, guard = rule_at(rules, path), guards.get(path)
        # Only a grant opens the real home, even one that lies in a system folder.
        is_apart = path in private and (path == "/tmp" or (not nearest(grants, path) and os.path.isdir(path)))
        inherited = Level.NONE if is_apart else above.on_host
        capped = min(inherited, guard.most) if guard else inherited
        level = max(capped, grants.get(path, Level.READ if path in readable else Level.NONE))
        if path in private and not level:
            rules[path] = Rule(Level.WRITE, private=private[path])
        elif level != above.on_host:
            rules[path] = Rule(level, guard if level < inherited else None)
        elif above.private and guard and not guard.most and is_within(folder, path):
            rules[path] = Rule(Level.NONE)
    return rules


def _shield_python(rules: dict[str, Rule]) -> None:
    """In a private folder, a file put beside the Python that starts a sandbox would choose what it runs."""
    prefix = os.path.dirname(os.path.dirname(protected.interpreter()))
    if rule_at(rules, prefix).private:
        rules.setdefault(prefix, Rule(Level.NONE))


def _shield_private_tmp(rules: dict[str, Rule], links: dict[str, str]) -> None:
    """Close the folders that lead to a grant in the real /tmp, or writes to them would seem to work."""
    if "/tmp" in rules and rules["/tmp"].private:
        for path in (*rules, *links):
            if path.startswith("/tmp/") and (top := "/".join(path.split("/")[:3])) != path:
                rules.setdefault(top, Rule(Level.NONE))
