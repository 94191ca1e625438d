"""Wakes schedules whose files changed.

Scans are compared with a stored listing, which also finds what changed while clai was stopped, and works on
network file systems.
"""

import os
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import anyio
from msgspec import Struct

from clai_tui.config.agents import Agent
from clai_tui.config.live import LiveConfig
from clai_tui.protocol.plain_text import exact
from clai_tui.protocol.runs import MAIN_AGENT
from clai_tui.runtime.journal import Journal
from clai_tui.runtime.schedules.file_scan import Files, Unwatchable, scan
from clai_tui.runtime.schedules.own_writes import OwnWrites
from clai_tui.runtime.schedules.schedule import Alert, Schedule, triggered
from clai_tui.sandbox.access import Access
from clai_tui.sandbox.policy import Policy

SCAN_SECONDS = 1.0
LONGEST_DEBOUNCE = 30
_CPU_SHARE = 0.003
_NAMED_FILES = 50


class Listing(Struct, frozen=True):
    patterns: tuple[str, ...]
    at: float
    files: Files


@dataclass
class _Watch:
    patterns: tuple[str, ...]
    files: Files | None = None
    """The latest scan."""
    unsettled_since: float | None = None
    problem: str | None = None


class FileTriggers:
    def __init__(
        self, journal: Journal, config: LiveConfig, policy: Policy, alert: Alert, wake: Callable[[str], None]
    ) -> None:
        self._config = config
        self._policy = policy
        self._journal = journal
        self._states = journal.store.schedules
        self._alert = alert
        self._wake = wake
        self._schedules: dict[str, list[Schedule]] = {}
        self._watches: dict[tuple[str, str], _Watch] = {}

    def follow(self, workspace: str, schedules: Iterable[Schedule]) -> None:
        """Replace a workspace's schedules."""
        gone = {schedule.name for schedule in self._schedules.pop(workspace, ())}
        if watching := [
            schedule for schedule in schedules if schedule.settings.watch and not schedule.workspace.problem
        ]:
            self._schedules[workspace] = watching
        for name in gone - {schedule.name for schedule in watching}:
            self._watches.pop((workspace, name), None)

    async def serve(self) -> None:
        while True:
            cost = await self.look()
            await self._journal.clock.sleep(max(SCAN_SECONDS, cost / _CPU_SHARE))

    async def look(self) -> float:
        """Scan once, and return the CPU seconds that took."""
        schedules = [schedule for group in self._schedules.values() for schedule in group]
        if not schedules:
            return 0
        now = self._journal.clock.now().timestamp()
        folders = tuple(workspace.folder for workspace in self._config.known.values())
        access_of = partial(self._policy.access, workspaces=folders, to_write=False)
        scan_all = partial(_scan_all, schedules, access_of)
        scans, cost = await anyio.to_thread.run_sync(scan_all, abandon_on_cancel=True)
        for schedule, found in zip(schedules, scans, strict=True):
            key, patterns = (schedule.workspace.name, schedule.name), schedule.settings.watch
            if key not in self._watches or self._watches[key].patterns != patterns:
                self._watches[key] = _Watch(patterns)
            if isinstance(found, str):
                await self._complain(schedule, self._watches[key], found)
            else:
                await self._debounce(schedule, self._watches[key], Listing(patterns, now, found))
        return cost

    async def _complain(self, schedule: Schedule, watch: _Watch, problem: str) -> None:
        if problem != watch.problem and schedule.settings.enabled:
            title, key = f"schedule {schedule.name} cannot watch its files", f"watch:{schedule.name}"
            await self._journal.persist(partial(self._alert, schedule.workspace.name, key, title, problem))
            watch.problem = problem

    async def _debounce(self, schedule: Schedule, watch: _Watch, listing: Listing) -> None:
        first, moving = watch.files is None, listing.files != watch.files
        watch.files, watch.problem = listing.files, None
        if watch.unsettled_since is None:
            if not moving:
                return
            watch.unsettled_since = listing.at
        settled = not moving or abs(listing.at - watch.unsettled_since) >= LONGEST_DEBOUNCE
        if (first or settled) and await self._journal.persist(
            partial(self._compare, schedule, listing, settled)
        ):
            watch.unsettled_since = None

    def _compare(self, schedule: Schedule, listing: Listing, settled: bool) -> bool:
        """Store the listing, with a trigger if it differs. False when that has to wait."""
        key = (schedule.workspace.name, schedule.name)
        if (state := self._states.find(*key)) is None:
            return False
        before = self._states.note(*key, "files", Listing)
        if before and before.patterns == listing.patterns:
            if before.files == listing.files:
                return True
            if not settled or state.run:
                return False
            own = OwnWrites(self._journal.store, schedule.workspace, schedule.name, since=before.at)
            paths = {path for path, _ in before.files.items() ^ listing.files.items()}
            if changed := sorted(p for p in paths if not own.explain(p, deleted=p not in listing.files)):
                cause = _describe(changed, before.files, listing.files, schedule.workspace.folder)
                self._states.save(*key, triggered(state, cause))
                self._journal.after_commit(partial(self._wake, key[0]))
        self._states.save_note(*key, "files", listing)
        return True


def _scan_all(
    schedules: list[Schedule], access_of: Callable[[Agent], Access]
) -> tuple[list[Files | str], float]:
    """Each schedule's files or why they cannot be listed, and the CPU seconds spent."""
    began = time.thread_time()
    scans: list[Files | str] = []
    for schedule in schedules:
        workspace, name = schedule.workspace, schedule.settings.agent or MAIN_AGENT
        try:
            if name not in workspace.team:
                raise Unwatchable(f'"{name}" is not on the team.')
            access = access_of(Agent(name, workspace.name, workspace.folder, workspace.team[name]))
            scans.append(scan(workspace.folder, schedule.settings.watch, access))
        except (Unwatchable, OSError) as error:
            scans.append(str(error))
    return scans, time.thread_time() - began


def _describe(changed: list[bytes], before: Files, now: Files, folder: Path) -> str:
    lines = ["Watched files changed:"]
    for path in changed[:_NAMED_FILES]:
        how = "deleted" if path not in now else "modified" if path in before else "added"
        name = exact(os.fsdecode(path).removeprefix(f"{folder}/")).replace("\n", "\\n")
        lines.append(f"- {how}: {name}")
    if len(changed) > _NAMED_FILES:
        lines.append(f"- and {len(changed) - _NAMED_FILES} more")
    return "\n".join(lines)
