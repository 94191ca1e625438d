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

from clai_tui.protocol.plain_text import exact
from clai_tui.protocol.runs import MAIN_AGENT
from clai_tui.runtime.journal import Journal
from clai_tui.runtime.schedules.file_scan import Files, Unwatchable, changed_at, scan
from clai_tui.runtime.schedules.own_writes import writing_times
from clai_tui.runtime.schedules.schedule import Alert, Schedule, triggered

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
        self, journal: Journal, private: list[Path], alert: Alert, wake: Callable[[str], None]
    ) -> None:
        self._journal = journal
        self._states = journal.store.schedules
        self._private = private
        self._alert = alert
        self._wake = wake
        self._schedules: dict[str, list[Schedule]] = {}
        self._watches: dict[tuple[str, str], _Watch] = {}

    def follow(self, workspace: str, schedules: Iterable[Schedule]) -> None:
        """Replace a workspace's schedules."""
        gone = {schedule.name for schedule in self._schedules.pop(workspace, ())}
        if watching := [schedule for schedule in schedules if schedule.settings.watch]:
            self._schedules[workspace] = watching
        for name in gone - {schedule.name for schedule in watching}:
            self._watches.pop((workspace, name), None)

    async def serve(self) -> None:
        while True:
            schedules = [schedule for group in self._schedules.values() for schedule in group]
            cost = await self._look(schedules) if schedules else 0
            await self._journal.clock.sleep(max(SCAN_SECONDS, cost / _CPU_SHARE))

    async def _look(self, schedules: list[Schedule]) -> float:
        """Returns the CPU seconds that scanning took."""
        now = self._journal.clock.now().timestamp()
        scans, cost = await anyio.to_thread.run_sync(self._scan_all, schedules, abandon_on_cancel=True)
        for schedule, found in zip(schedules, scans, strict=True):
            key, patterns = (schedule.workspace.name, schedule.name), schedule.settings.watch
            if key not in self._watches or self._watches[key].patterns != patterns:
                self._watches[key] = _Watch(patterns)
            watch = self._watches[key]
            if isinstance(found, str):
                if found != watch.problem and schedule.settings.enabled:
                    title = f'Schedule "{schedule.name}" cannot watch its files'
                    await self._journal.persist(partial(self._alert, key[0], f"watch:{key[1]}", title, found))
                    watch.problem = found
                continue
            first, moving = watch.files is None, found != watch.files
            watch.files, watch.problem = found, None
            if moving and watch.unsettled_since is None:
                watch.unsettled_since = now
            if watch.unsettled_since is None:
                continue
            settled = not moving or abs(now - watch.unsettled_since) >= LONGEST_DEBOUNCE
            if first or settled:
                compare = partial(self._compare, schedule, Listing(patterns, now, found), settled)
                if await self._journal.persist(compare):
                    watch.unsettled_since = None
        return cost

    def _scan_all(self, schedules: list[Schedule]) -> tuple[list[Files | str], float]:
        began = time.thread_time()
        scans: list[Files | str] = []
        for schedule in schedules:
            agent = schedule.workspace.team.get(schedule.settings.agent or MAIN_AGENT)
            granted = (*agent.read, *agent.write) if agent else ()
            try:
                scans.append(scan(schedule.workspace.folder, schedule.settings.watch, granted, self._private))
            except Unwatchable as error:
                scans.append(str(error))
        return scans, time.thread_time() - began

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
            own = writing_times(self._journal.store, *key, since=before.at)
            paths = {path for path, _ in before.files.items() ^ listing.files.items()}
            if changed := sorted(path for path in paths if not own or changed_at(path) not in own):
                cause = _describe(changed, before.files, listing.files, schedule.workspace.folder)
                self._states.save(*key, triggered(state, cause))
                self._journal.after_commit(partial(self._wake, key[0]))
        self._states.save_note(*key, "files", listing)
        return True


def _describe(changed: list[bytes], before: Files, now: Files, folder: Path) -> str:
    lines = ["Watched files changed:"]
    for path in changed[:_NAMED_FILES]:
        how = "deleted" if path not in now else "modified" if path in before else "added"
        name = exact(os.fsdecode(path).removeprefix(f"{folder}/")).replace("\n", "\\n")
        lines.append(f"- {how}: {name}")
    if len(changed) > _NAMED_FILES:
        lines.append(f"- and {len(changed) - _NAMED_FILES} more")
    return "\n".join(lines)
