"""One schedule: its settings beside its stored state. Nothing here writes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

from msgspec.structs import replace

from clai_tui.config.live import Workspace
from clai_tui.config.models.home import HomeSettings
from clai_tui.config.models.schedule import ScheduleSettings
from clai_tui.config.timing import Interval, Once, Timing, moment
from clai_tui.protocol.fleet import ScheduleInfo
from clai_tui.store.schedules import ScheduleState

Alert = Callable[[str, str, str, str], None]
"""Takes a workspace, a key that folds repeats, a title and a text."""

_KEPT_CAUSES = 10
_CLOCK_CORRECTION = 86400
"""A clock that steps back further was wrong before, and waiting for it would stall the schedule."""


class Passed(NamedTuple):
    number: int
    first: float
    last: float


@dataclass(frozen=True)
class Schedule:
    workspace: Workspace
    name: str
    home: HomeSettings
    home_problem: str | None

    @property
    def problem(self) -> str | None:
        """A broken config.toml stops nothing while its last good version counts."""
        return self.workspace.problem or (None if self.home.enabled else self.home_problem)

    @property
    def settings(self) -> ScheduleSettings:
        return self.workspace.settings.schedules[self.name]

    def is_paused(self, state: ScheduleState) -> bool:
        return self.home.schedules_paused or not self.settings.enabled or state.paused_reason is not None

    def can_run(self, state: ScheduleState) -> bool:
        return self.home.enabled and not self.workspace.problem and not self.is_paused(state)

    def reconcile(self, stored: ScheduleState | None, now: float) -> ScheduleState:
        """The state under today's settings. A new or changed timing counts from now."""
        state = stored or ScheduleState()
        timing, zone = self.settings.timing, self.workspace.zone.key
        if (identity := timing.identity if timing else "") != state.timing:
            handled = 0 if isinstance(timing, Once) else now
            state = replace(state, timing=identity, timed_at=now, handled=handled, stepped_from=0)
        elif zone != state.zone and not isinstance(timing, Interval):
            state = replace(state, handled=max(now, state.handled))
        if state.handled > now + _CLOCK_CORRECTION and not isinstance(timing, Once):
            state = replace(state, handled=now, stepped_from=state.handled)
        elif state.handled + _CLOCK_CORRECTION < state.stepped_from <= now:  # it was right the first time
            state = replace(state, handled=state.stepped_from, stepped_from=0)
        if self.settings.enabled and not state.enabled:
            state = resumed(state)
        return replace(state, zone=zone, enabled=self.settings.enabled)

    def next_slot(self, state: ScheduleState) -> float | None:
        timing = self.settings.timing
        return _next_slot(timing, state.handled, self.workspace.zone) if timing else None

    def passed(self, state: ScheduleState, now: float) -> Passed | None:
        """The slots that have come and have no record."""
        timing, first = self.settings.timing, self.next_slot(state)
        if timing is None or first is None or first > now:
            return None
        number, last = 1, first
        for slot in timing.slots(first, self.workspace.zone):
            if slot > now:
                break
            number, last = number + 1, slot
        return Passed(number, first, last)

    def info(self, state: ScheduleState, now: float) -> ScheduleInfo:
        if state.paused and self.can_run(state) and (passed := self.passed(state, now)):
            state = replace(state, handled=passed.last)
        slot = self.next_slot(state) if self.can_run(state) else None
        return ScheduleInfo(
            workspace=self.workspace.name,
            name=self.name,
            when=self.settings.words(self.workspace.zone),
            prompt=self.settings.work,
            enabled=not self.is_paused(state),
            locked=self.settings.locked,
            problem=self.problem,
            paused_reason=state.paused_reason,
            next_run_at=None if slot is None else moment(slot),
            last_run_at=state.last_run_at,
            last_outcome=state.last_outcome,
            run=state.run,
        )


def resumed(state: ScheduleState) -> ScheduleState:
    return replace(state, paused_reason=None, failures=0)


def triggered(state: ScheduleState, cause: str) -> ScheduleState:
    others = [earlier for earlier in state.causes if earlier != cause]
    return replace(state, causes=(*others, cause)[-_KEPT_CAUSES:])


@lru_cache(maxsize=8192)
def _next_slot(timing: Timing, after: float, zone: ZoneInfo) -> float | None:
    return next(timing.slots(after, zone), None)
