"""Gives every slot and trigger its record, in the transaction that marks it handled."""

from msgspec.structs import replace

from clai_tui.config.live import Workspace
from clai_tui.config.timing import SHORTEST_INTERVAL, Once, moment
from clai_tui.protocol.runs import MAIN_AGENT, Run, RunStatus
from clai_tui.runtime.journal import Journal
from clai_tui.runtime.schedules.schedule import Alert, Passed, Schedule
from clai_tui.runtime.schedules.webhooks import describe
from clai_tui.runtime.supervisor import Supervisor
from clai_tui.store.runs import Job
from clai_tui.store.schedules import ScheduleState
from clai_tui.store.webhooks import Deliveries

ON_TIME_SECONDS = 30
TRIGGER_BURST = 10
"""Triggered runs that may start back to back. Then one a minute, which bounds what a loop costs."""
_STALE_SECONDS = 3600
"""A single time that is older when first seen is a mistake or a copy, not a run to catch up."""


class Claims:
    """Call every method inside a transaction."""

    def __init__(self, journal: Journal, supervisor: Supervisor, alert: Alert) -> None:
        self._store = journal.store
        self._supervisor = supervisor
        self._alert = alert
        self._deliveries = Deliveries(journal.store.db)

    def visit(self, workspace: Workspace, schedules: list[Schedule], now: float) -> float | None:
        """Handle whatever is due in a workspace, and return when to come back."""
        stored = self._store.schedules.of_workspace(workspace.name)
        times: list[float | None] = []
        for schedule in schedules:
            before = stored.pop(schedule.name, None)
            state = self._advance(schedule, self._reconciled(schedule, before, now), now)
            if state != before:
                self._store.schedules.save(workspace.name, schedule.name, state)
            if not state.paused:
                times += [schedule.next_slot(state), self._trigger_time(schedule, state)]
        # Broken settings say nothing about which schedules exist.
        for name in () if workspace.problem else stored:
            self._store.schedules.delete(workspace.name, name)
        return min((time for time in times if time is not None), default=None)

    def state_of(self, schedule: Schedule, now: float) -> ScheduleState:
        stored = self._store.schedules.find(schedule.workspace.name, schedule.name)
        return self._reconciled(schedule, stored, now)

    def start(self, schedule: Schedule, state: ScheduleState, slot: float) -> tuple[ScheduleState, Run]:
        if state.run:
            return state, self.record(schedule, slot, "skipped", "The previous run had not finished.")
        job = _job(schedule, slot)
        if schedule.settings.continue_chat:
            job = replace(job, chat=self._supervisor.current_chat(job.workspace))
        run = self._supervisor.submit(job)
        return replace(state, run=run.id, run_causes=state.causes, causes=(), tally=None), run

    def record(self, schedule: Schedule, slot: float, status: RunStatus, reason: str, count: int = 1) -> Run:
        return self._supervisor.record(_job(schedule, slot), status, reason, count)

    def _reconciled(self, schedule: Schedule, stored: ScheduleState | None, now: float) -> ScheduleState:
        """One that has no state may have a history, as after an import. A single time is not run again."""
        state = schedule.reconcile(stored, now)
        runs = [] if stored else self._store.runs.newest(schedule.workspace.name, schedule.name, False, 50)
        if last := next((run for run in runs if run.started_at and run.finished), None):
            state = replace(state, last_run_at=last.finished_at, last_outcome=last.outcome)
        if isinstance(schedule.settings.timing, Once):
            slots = (min(run.slot.timestamp(), now) for run in runs if run.slot)
            state = replace(state, handled=max([state.handled, *slots]))
        return state

    def _advance(self, schedule: Schedule, state: ScheduleState, now: float) -> ScheduleState:
        if schedule.is_paused(state):
            return replace(state, paused=True)
        if passed := schedule.passed(state, now):
            state = replace(self._account_for(schedule, state, passed, now), handled=passed.last)
        if (due := self._trigger_time(schedule, state)) is not None and due <= now:
            state = replace(state, triggered_until=max(state.triggered_until, now) + SHORTEST_INTERVAL)
            state = self._start_triggered(schedule, state, now)
        latest = now + TRIGGER_BURST * SHORTEST_INTERVAL  # later only if the clock stepped back
        return replace(state, paused=False, triggered_until=min(state.triggered_until, latest))

    def has_deliveries(self, workspace: str, name: str) -> bool:
        return self._deliveries.count_waiting((workspace, name)) > 0

    def _trigger_time(self, schedule: Schedule, state: ScheduleState) -> float | None:
        delivered = schedule.settings.webhook and self.has_deliveries(schedule.workspace.name, schedule.name)
        if (state.causes or delivered) and not state.run and schedule.can_run(state):
            return state.triggered_until - (TRIGGER_BURST - 1) * SHORTEST_INTERVAL
        return None

    def _start_triggered(self, schedule: Schedule, state: ScheduleState, now: float) -> ScheduleState:
        """Other triggers share a run. Each delivery gets one."""
        hook = (schedule.workspace.name, schedule.name)
        if not (schedule.settings.webhook and (delivery := self._deliveries.next_waiting(hook))):
            return self.start(schedule, state, now)[0]
        state, run = self.start(schedule, replace(state, causes=(*state.causes, describe(delivery))), now)
        self._deliveries.give(hook, delivery, run.id)
        return state

    def _account_for(
        self, schedule: Schedule, state: ScheduleState, passed: Passed, now: float
    ) -> ScheduleState:
        if state.paused:
            self.record(schedule, passed.first, "skipped", "The schedule was paused.", passed.number)
            return state
        if problem := schedule.problem:
            return self._tally(schedule, state, passed, "missed", f"The settings are broken: {problem}")
        if not schedule.home.enabled:
            return self._tally(schedule, state, passed, "skipped", "config.toml does not enable agent work.")
        late = now - passed.last
        if isinstance(schedule.settings.timing, Once) and state.timed_at - passed.last > _STALE_SECONDS:
            self.record(schedule, passed.last, "missed", "Its time had passed when clai first saw it.")
            return state
        runs = schedule.settings.catch_up or late <= ON_TIME_SECONDS
        if missed := passed.number - runs:
            self.record(schedule, passed.first, "missed", "clai was not running when it was due.", missed)
        return self.start(schedule, state, passed.last)[0] if runs else state

    def _tally(
        self, schedule: Schedule, state: ScheduleState, passed: Passed, status: RunStatus, reason: str
    ) -> ScheduleState:
        """One record counts all the slots of a stoppage, however long."""
        if state.tally and (tally := self._store.runs.find(state.tally)) and tally.error == reason:
            self._store.runs.save(replace(tally, count=tally.count + passed.number))
            return state
        if status == "missed":
            title = f"schedule {schedule.name} cannot run"
            self._alert(schedule.workspace.name, "schedules-stopped", title, reason)
        return replace(state, tally=self.record(schedule, passed.first, status, reason, passed.number).id)


def _job(schedule: Schedule, slot: float) -> Job:
    settings = schedule.settings
    return Job(
        workspace=schedule.workspace.name,
        prompt=settings.prompt,
        agent=settings.agent or MAIN_AGENT,
        model=settings.model,
        trigger="schedule",
        unattended=True,
        schedule=schedule.name,
        slot=moment(slot),
        check=settings.check,
        command=settings.command,
        pipeline=settings.pipeline,
        timeout=float(settings.timeout),
    )
