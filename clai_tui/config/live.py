"""The settings as they are now: every file, kept fresh, checked against the others."""

import logging
import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from msgspec import Struct

from clai_tui.config import cross_checks
from clai_tui.config.accepted import Records
from clai_tui.config.agents import team_of
from clai_tui.config.documents import Document
from clai_tui.config.errors import ConfigError, suggestion
from clai_tui.config.library import Library, teammates
from clai_tui.config.models.agent import AgentSettings
from clai_tui.config.models.home import HomeSettings
from clai_tui.config.models.workspace import WorkspaceSettings
from clai_tui.config.paths import Paths
from clai_tui.config.places import adoption_problem, place_of
from clai_tui.config.watched_file import Stamp, WatchedFile, is_recent, stamp_of
from clai_tui.config.workspace_state import WorkspaceState
from clai_tui.config.zones import zone_named
from clai_tui.protocol.commands import Change, SettingsFile
from clai_tui.protocol.errors import ClaiError, Conflict, NotFound
from clai_tui.protocol.plain_text import exact

log = logging.getLogger(__name__)

POLL_SECONDS = 0.5
FILES_PER_POLL = 100
"""Polling in turns costs the same for any fleet, and needs no inotify watches, which run out."""

_NEVER_GOOD = WorkspaceSettings(agent=AgentSettings(shell="off", network="off"))


class Workspace(Struct, frozen=True):
    name: str
    folder: Path
    """With links resolved."""
    settings: WorkspaceSettings
    """The last that were good and confirmed."""
    team: dict[str, AgentSettings]
    zone: ZoneInfo
    problem: str | None = None
    """File, line and cause. The workspace is stopped."""
    unconfirmed: tuple[str, ...] = ()
    """Grants that wait for a person, in words."""


def _next_turn(due: list[str], everyone: Callable[[], Iterable[str]]) -> list[str]:
    if not due:
        due.extend(everyone())
    turn = due[-FILES_PER_POLL:]
    del due[-FILES_PER_POLL:]
    return turn


class LiveConfig:
    """Not for use from several threads. With `read_only`, it leaves no record of what it accepted."""

    def __init__(self, paths: Paths, read_only: bool = False) -> None:
        self.paths = paths
        self.listeners: list[Callable[[str | None], None]] = []
        """Told the name of a workspace that changed, appeared or went, or None for config.toml."""
        self.known: dict[str, Workspace] = {}
        self.secret_values: Callable[[], Iterable[str]] = tuple
        """Stored secrets, which `edit` refuses to write."""
        self.home_file = WatchedFile(paths.config_file, HomeSettings)
        self.home_errors: list[ConfigError] = []
        self.agents = Library(paths)
        self.states: dict[str, WorkspaceState] = {}
        self._read_only = read_only
        self._records = Records(paths)
        self._root = os.path.realpath(paths.workspaces)
        self._root_stamp: Stamp | None = None
        self._home: HomeSettings | None = None
        self._workspaces_due: list[str] = []
        self._agents_due: list[str] = []
        self.home_file.refresh()
        self._take_home()
        self.refresh()
        for name in set(self._records.names()).difference(self.states):
            self._forget(name)

    def home(self) -> HomeSettings:
        self.sync(())
        return self._home or HomeSettings(enabled=False)

    def home_problem(self) -> str | None:
        self.sync(())
        return str(self.home_errors[0]) if self.home_errors else None

    def workspace(self, name: str) -> Workspace:
        self.sync((name,))
        if name in self.known and self.known[name].problem:
            # The cure may be in another file.
            self.agents.refresh()
            self.sync(self.states[name].follows())
        if name not in self.known:
            hint = suggestion(name, sorted(self.known), "make one with `clai new`")
            raise NotFound(exact(f'there is no workspace "{name[:80]}"{hint}'))
        return self.known[name]

    def library(self) -> dict[str, AgentSettings]:
        names = self.agents.names()
        self.agents.refresh(names)
        self.sync(())
        return self.agents.last_valid(names)

    def refresh(self) -> None:
        stamp = stamp_of(self._root)
        self._root_stamp = None if is_recent(stamp) else stamp
        names = set(self.states)
        with suppress(FileNotFoundError):
            names.update(os.listdir(self._root))
        self.agents.refresh()
        self.sync(sorted(names))

    def read(self, file: SettingsFile) -> dict[str, Any]:
        from clai_tui.config.saving import read_as_written

        return read_as_written(self, file)

    def edit(self, file: SettingsFile, changes: Sequence[Change]) -> None:
        from clai_tui.config.saving import save

        save(self, file, changes)

    def confirm(self, name: str, grants: tuple[str, ...]) -> None:
        """Raises `Conflict` if the file has come to grant something else."""
        workspace, state = self.workspace(name), self.states[name]
        waiting = workspace.unconfirmed
        if not waiting:
            if state.errors:
                raise state.errors[0]
            return
        if set(waiting) != set(grants):
            raise Conflict(f'the settings of "{name}" changed again; look at what they grant now')
        try:
            state.accept(state.written)
        except OSError as error:
            raise ClaiError(f"cannot record the confirmation: {error.strerror}") from error
        self.sync((), changed=(name,))

    async def watch(self) -> None:
        import anyio

        while True:
            await anyio.sleep(POLL_SECONDS)
            try:
                self.poll()
            except Exception:
                log.exception("cannot look for changed settings")

    def poll(self) -> None:
        if stamp_of(self._root) != self._root_stamp:
            self.refresh()
            return
        turn = map(self.states.get, _next_turn(self._workspaces_due, self.states.keys))
        self.agents.refresh(_next_turn(self._agents_due, self.agents.files_seen))
        # With no file to vanish, only the folder shows that an adopted workspace has gone or come back.
        self.sync(
            s.name for s in turn if s and (s.file.is_stale() or (s.place.adopted and s.file.data is None))
        )

    @property
    def last_good_home(self) -> cross_checks.Home:
        return self._home

    def adopted_folders(self) -> Iterable[tuple[str, str]]:
        states = self.states.values()
        return [(s.name, s.place.folder) for s in states if s.place.adopted and not s.misplaced]

    def errors_in(self, name: str, document: Document[WorkspaceSettings]) -> list[ConfigError]:
        """What would stop the workspace if `document` were its file."""
        settings = document.settings
        after = cross_checks.after_mistakes(name, settings.schedules, self.states, self._schedules_of)
        own = document.errors([*cross_checks.workspace_mistakes(settings, self.last_good_home), *after])
        return own + self.agents.team_errors(document, self.last_good_home)

    def sync(self, names: Iterable[str], changed: Iterable[str] = (), home_changed: bool = False) -> None:
        """Reread config.toml and these workspaces where they changed, and tell the listeners."""
        home_changed = self.home_file.refresh() or home_changed
        if home_changed:
            self._take_home()
        stale = {name for name in names if self._reread(name)}.union(changed)
        if home_changed:
            stale.update(self.states)
        if self.agents.changed:
            agents, self.agents.changed = self.agents.changed, set()
            stale.update(n for n, s in self.states.items() if s.errors or agents & s.agents())
        news: dict[str | None, None] = {None: None} if home_changed else {}
        while stale:
            altered = [name for name in sorted(stale, key=self._arrival) if self._evaluate(name)]
            news.update(dict.fromkeys(altered))
            stale = self._dependents(set(altered)) if altered else set()
        for name in news:
            for listener in tuple(self.listeners):
                try:
                    listener(name)
                except Exception:
                    log.exception("a listener failed on changed settings")

    def _arrival(self, name: str) -> tuple[bool, str]:
        """Of two workspaces that overlap, the one that worked before goes on working."""
        return name not in self.states or self.states[name].accepted is None, name

    def _take_home(self) -> None:
        document, self.home_errors = self.home_file.document, self.home_file.errors
        if document and not self.home_errors:
            self.home_errors = document.errors(cross_checks.home_mistakes(document.settings))
        if not self.home_errors:
            self._home = document.settings if document else HomeSettings()

    def _forget(self, name: str) -> None:
        # While the folder of all workspaces is out of reach, none of them is known to be gone.
        if not self._read_only and os.access(self._root, os.R_OK | os.X_OK):
            self._records.forget(name)

    def _reread(self, name: str) -> bool:
        place, state = place_of(self._root, name), self.states.get(name)
        if place is None:
            if state:
                self._forget(name)
            return self.states.pop(name, None) is not None
        if state and state.place == place:
            changed = state.file.refresh()
        else:
            state = self.states[name] = WorkspaceState(
                self.paths, name, place, self._records, self._read_only
            )
            # Until it is found to overlap nothing, it must not stop a workspace that was there first.
            state.misplaced = changed = True
        self.agents.refresh(state.agents())
        return changed

    def _evaluate(self, name: str) -> bool:
        state = self.states.get(name)
        if state is None:
            return self.known.pop(name, None) is not None
        state.errors = self._place_errors(state) or state.file.errors or self.errors_in(name, state.written)
        state.unconfirmed = ()
        if not state.errors:
            state.take_written()
        if state.unconfirmed:
            state.errors = [
                ConfigError(error.file, None, f"in the last confirmed settings, {error.message}")
                for error in self.errors_in(name, state.baseline)
            ]
        settings = state.accepted.settings if state.accepted else _NEVER_GOOD
        workspace = Workspace(
            name,
            state.folder,
            settings,
            team_of(settings, self.agents.last_valid(teammates(settings))),
            zone_named(settings.timezone),
            str(state.errors[0]) if state.errors else None,
            state.unconfirmed,
        )
        changed = workspace != self.known.get(name)
        self.known[name] = workspace
        return changed

    def _place_errors(self, state: WorkspaceState) -> list[ConfigError]:
        problem = None
        if not state.place.exists:
            problem = f"the adopted folder {state.folder} is not there; bring it back, or use `clai rm`"
        elif state.place.adopted and state.misplaced:
            problem = adoption_problem(self.paths, state.place.folder, self.adopted_folders())
        state.misplaced = problem is not None
        return [ConfigError(self.paths.workspaces / state.name, None, problem)] if problem else []

    def _dependents(self, names: set[str]) -> set[str]:
        """The workspaces whose errors may come or go with a change to these."""
        return {name for name, state in self.states.items() if state.errors or state.follows() & names}

    def _schedules_of(self, name: str) -> cross_checks.Schedules | None:
        # Only those that count, so that a cycle stops the workspace that would close it and no other.
        state = self.states.get(name)
        return state.accepted.settings.schedules if state and state.accepted else None
