"""Watches the wall clock, the settings and the ends of runs, and starts what is due."""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from functools import partial

import anyio

from clai_tui.agent.ending import Ending
from clai_tui.config.errors import closest
from clai_tui.config.live import LiveConfig, Workspace
from clai_tui.config.models.home import HomeSettings
from clai_tui.protocol.commands import Change, PauseSchedules, PreviewSchedule, SettingsFile
from clai_tui.protocol.errors import NotFound, UsageError
from clai_tui.protocol.events import DurableEvent, RunChanged
from clai_tui.protocol.fleet import ScheduleInfo, SchedulePreview
from clai_tui.protocol.runs import Run
from clai_tui.runtime.active_run import ActiveRun
from clai_tui.runtime.clock import Clock
from clai_tui.runtime.journal import DiskFull, Journal
from clai_tui.runtime.model_choice import working_home
from clai_tui.runtime.schedules.agenda import Agenda
from clai_tui.runtime.schedules.briefing import brief
from clai_tui.runtime.schedules.checks import mark_handled
from clai_tui.runtime.schedules.claims import Claims
from clai_tui.runtime.schedules.file_triggers import FileTriggers
from clai_tui.runtime.schedules.folding import fold_forever
from clai_tui.runtime.schedules.followers import Followers, source_of
from clai_tui.runtime.schedules.outcomes import after_run, pauses, summary_of
from clai_tui.runtime.schedules.preview import preview
from clai_tui.runtime.schedules.schedule import Alert, Schedule, resumed, triggered
from clai_tui.runtime.schedules.webhooks import Webhooks
from clai_tui.runtime.supervisor import Supervisor
from clai_tui.sandbox.policy import Policy

TICK_SECONDS = 1.0
"""Timers stand still in suspend and ignore clock steps, so the wall clock is read this often."""


class Scheduler:
    def __init__(
        self,
        journal: Journal,
        config: LiveConfig,
        supervisor: Supervisor,
        clock: Clock,
        alert: Alert,
        policy: Policy,
    ) -> None:
        self.last_tick_at: datetime | None = None
        self.changed: list[Callable[[str], None]] = []
        """Called with a workspace whose next run or pause state may have changed."""
        self._journal = journal
        self._states = journal.store.schedules
        self._config = config
        self._clock = clock
        self._alert = alert
        self._claims = Claims(journal, supervisor, alert)
        self._agenda = Agenda()
        self._followers = Followers()
        self.files = FileTriggers(journal, config, policy, alert, self._revisit)
        self._to_visit: set[str] = set()
        self._held: set[str] = set()
        self.webhooks = Webhooks(journal, config, alert, self._visit_now, self._held)
        self._nap: anyio.CancelScope | None = None
        self._settings_changed(None)
        config.listeners.append(self._settings_changed)
        journal.reactors.append(self._react)

    async def serve(self) -> None:
        async with anyio.create_task_group() as tasks:
            self._tick()
            tasks.start_soon(self.files.serve)
            tasks.start_soon(fold_forever, self._journal)
            while True:
                wait = min(TICK_SECONDS, self._agenda.earliest() - self._now())
                with anyio.CancelScope() as self._nap:
                    if self._to_visit and not self._journal.problem:
                        self._nap.cancel()
                    await self._clock.sleep(TICK_SECONDS if self._journal.problem else max(wait, 0.001))
                self._nap = None
                self._tick()

    def infos(self, workspace: str | None) -> list[ScheduleInfo]:
        if workspace is None:
            self._config.home()  # notices an edit
        known, now = self._config.known, self._now()
        infos = []
        for name in sorted(known) if workspace is None else [workspace]:
            if schedules := self._schedules(known.get(name) or self._config.workspace(name)):
                stored = self._states.of_workspace(name)
                infos += [s.info(s.reconcile(stored.get(s.name), now), now) for s in schedules]
        return infos

    def hold(self, workspace: str, held: bool) -> None:
        """While it is held, none of its schedules comes due, and their states stay as they are."""
        (self._held.add if held else self._held.discard)(workspace)
        self._revisit(workspace)

    def preview(self, command: PreviewSchedule) -> SchedulePreview:
        return preview(command, self._config, self._clock.now())

    def fire(self, workspace: str, name: str) -> Run:
        """Also works on a paused schedule, and leaves its next slot where it is."""
        schedule = self._find(workspace, name)
        working_home(self._config, workspace)
        with self._journal.transaction():
            state, run = self._claims.start(
                schedule, self._claims.state_of(schedule, self._now()), self._now()
            )
            self._states.save(workspace, name, state)
        return run

    def pause(self, command: PauseSchedules) -> list[ScheduleInfo]:
        """Resuming also lifts the pauses that clai made by itself."""
        if command.workspace is None:
            if command.name is not None:
                raise UsageError(f'Name the workspace that "{command.name}" is in.')
            change = Change(("schedules_paused",), True, "set" if command.paused else "unset")
            self._config.edit(SettingsFile("config"), [change])
            schedules = [s for known in list(self._config.known.values()) for s in self._schedules(known)]
        else:
            if command.name is None:
                schedules = self._schedules(self._config.workspace(command.workspace))
            else:
                schedules = [self._find(command.workspace, command.name)]
            switched = [s.name for s in schedules if s.settings.enabled == command.paused]
            if changes := [Change(("schedules", name, "enabled"), not command.paused) for name in switched]:
                self._config.edit(SettingsFile("workspace", command.workspace), changes)
        if not command.paused:
            self._lift_pauses(schedules)
        return [info for info in self.infos(command.workspace) if command.name in (None, info.name)]

    def enable_webhook(self, workspace: str, name: str) -> None:
        if not self._find(workspace, name).settings.webhook:
            change = Change(("schedules", name, "webhook"), True)
            self._config.edit(SettingsFile("workspace", workspace), [change])
        self._revisit(workspace)
        self._visit(self._now())  # which gives a new schedule its row in the store

    async def preflight(self, active: ActiveRun) -> str | Ending:
        return await brief(self._journal, active)

    def _now(self) -> float:
        return self._clock.now().timestamp()

    def _schedules(self, workspace: Workspace | None) -> list[Schedule]:
        """Under config.toml as last read, since this is asked for every workspace."""
        if workspace is None or not workspace.settings.schedules:
            return []
        home = self._config.last_good_home or HomeSettings(enabled=False)
        problem = next(map(str, self._config.home_errors), None)
        return [Schedule(workspace, name, home, problem) for name in workspace.settings.schedules]

    def _find(self, workspace: str, name: str) -> Schedule:
        found = self._config.workspace(workspace)
        if name not in found.settings.schedules:
            close = closest(name, found.settings.schedules)
            hint = f'Did you mean "{close}"?' if close else "`clai schedule list` lists them."
            raise NotFound(f'{workspace} has no schedule "{name}". {found.problem or hint}')
        return Schedule(found, name, self._config.home(), self._config.home_problem())

    def _lift_pauses(self, schedules: list[Schedule]) -> None:
        with self._journal.transaction():
            for schedule in schedules:
                workspace = schedule.workspace.name
                if (state := self._states.find(workspace, schedule.name)) and state.paused_reason:
                    self._states.save(workspace, schedule.name, resumed(state))
                    self._revisit(workspace)

    def _settings_changed(self, workspace: str | None) -> None:
        for name in list(self._config.known) if workspace is None else [workspace]:
            schedules = self._schedules(self._config.known.get(name))
            self._followers.follow(name, schedules)
            self.files.follow(name, schedules)
            self._revisit(name)

    def _revisit(self, workspace: str) -> None:
        self._to_visit.add(workspace)
        if self._nap:
            self._nap.cancel()

    def _visit_now(self, workspace: str) -> None:
        self._revisit(workspace)
        self._tick()

    def _tick(self) -> None:
        now = self._clock.now()
        if self.last_tick_at and now < self.last_tick_at:
            self._to_visit.update(self._config.known)
        self.last_tick_at = now
        self._to_visit.update(self._agenda.take_due(now.timestamp()))
        if self._to_visit:
            with suppress(DiskFull):  # nothing was claimed, and the next tick tries again
                self._visit(now.timestamp())

    def _visit(self, now: float) -> None:
        self._config.home()  # an edit that is noticed here adds to the workspaces to visit
        names = sorted(self._to_visit)
        workspaces = []
        for name in (name for name in names if name not in self._held):
            with suppress(NotFound):
                workspace = self._config.workspace(name)
                workspaces.append((workspace, self._schedules(workspace)))
        self._to_visit.difference_update(names)
        try:
            with self._journal.transaction():
                times = {
                    each.name: self._claims.visit(each, schedules, now) for each, schedules in workspaces
                }
        except Exception:
            self._to_visit.update(names)
            raise
        for name in names:
            self._agenda.set(name, times.get(name))
            for tell in self.changed:
                tell(name)

    def _react(self, event: DurableEvent) -> None:
        if isinstance(event, RunChanged) and (run := event.run).finished and not (run.parent or run.joined):
            if run.schedule:
                self._finish(run, run.schedule)
            if run.status not in ("skipped", "missed"):
                self._trigger_followers(run)

    def _finish(self, run: Run, name: str) -> None:
        before = self._states.find(run.workspace, name)
        if before is None or before.run != run.id:
            return
        self._states.save(run.workspace, name, state := after_run(before, run))
        if run.succeeded:
            mark_handled(self._states, run, name)
        if pauses(before, run):
            resume = f"clai schedule resume -w {run.workspace} {name}"
            text = f"{state.paused_reason}\n\nDetails: clai show {run.id}\nResume it with: {resume}"
            self._alert(run.workspace, f"paused:{name}:{run.id}", f"schedule {name} is paused", text)
        if state.causes or state.paused_reason or self._claims.has_deliveries(run.workspace, name):
            self._journal.after_commit(partial(self._revisit, run.workspace))

    def _trigger_followers(self, run: Run) -> None:
        for schedule in self._followers.of(run):
            state = self._claims.state_of(schedule, self._now())
            if schedule.is_paused(state) or schedule.workspace.name in self._held:
                continue
            if not run.succeeded:
                self._claims.record(schedule, self._now(), "skipped", f"{source_of(run)} ended {run.status}.")
                continue
            cause = f"{source_of(run)} finished (run {run.id}). Its summary:\n{summary_of(run)}"
            self._states.save(schedule.workspace.name, schedule.name, triggered(state, cause))
            self._journal.after_commit(partial(self._revisit, schedule.workspace.name))
