"""Every workspace's schedules, and the history of the selected one."""

from collections.abc import Callable, Iterable
from typing import Any, ClassVar

from rich.text import Text
from textual.binding import BindingType
from textual.widget import Widget

from clai_tui.client.timeline import fold_skipped
from clai_tui.protocol.commands import CancelRun, FireSchedule, ListRuns, ListSchedules, PauseSchedules
from clai_tui.protocol.fleet import ScheduleInfo
from clai_tui.protocol.plain_text import count
from clai_tui.protocol.runs import Run
from clai_tui.ui.actions import bindings
from clai_tui.ui.confirm import confirm
from clai_tui.ui.link import Link
from clai_tui.ui.look import advice, hint, line, outcome, state
from clai_tui.ui.pages import cells
from clai_tui.ui.pages.cells import OUTCOME_WIDTH, TIME_WIDTH, time_of
from clai_tui.ui.pages.page import PageScreen, put
from clai_tui.ui.pages.switch import Switch
from clai_tui.ui.pages.table import Column, Table
from clai_tui.ui.wording import is_paused

_MOST_RUNS = 200
_ORDERS: dict[str, Callable[[ScheduleInfo], Any]] = {
    "By next run": lambda s: (not _trouble(s), not s.next_run_at, s.next_run_at or 0),
    "By last run": lambda s: -s.last_run_at.timestamp() if s.last_run_at else 0,
    "By workspace": lambda s: (s.workspace, s.name),
}


def _key(schedule: ScheduleInfo) -> str:
    return f"{schedule.workspace}/{schedule.name}"


def _trouble(schedule: ScheduleInfo) -> str | None:
    return schedule.problem or schedule.paused_reason


def _halt(schedule: ScheduleInfo) -> str:
    return "broken" if schedule.problem else "paused" if is_paused(schedule) else ""


def _outcome(link: Link, schedule: ScheduleInfo) -> Text:
    if schedule.run:
        waits = any(request.run == schedule.run for request in link.fleet.inbox.values())
        return state("waiting" if waits else "running")
    return state(schedule.last_outcome) if schedule.last_outcome else Text("never ran", "muted")


def _words(schedule: ScheduleInfo) -> str:
    outcome = schedule.last_outcome or ""
    return f"{_key(schedule)} {schedule.when} {schedule.prompt} {_halt(schedule)} {outcome}"


class SchedulesPage(PageScreen):
    PAGE = "schedules"
    BINDINGS: ClassVar[list[BindingType]] = bindings("Schedules page")
    DEFAULT_CSS = "SchedulesPage .lead { text-wrap: nowrap; text-overflow: ellipsis; }"

    def __init__(self, link: Link) -> None:
        super().__init__(link)
        self._order = Switch("By next run", self._sort_by, {name: name for name in _ORDERS})
        self._schedules = Table[ScheduleInfo](
            "Schedules",
            [
                Column("Schedule", lambda s, _: line(_key(s), "bold"), 16, share=2),
                Column("When", lambda s, _: line(s.when), 16, share=2),
                Column("Next", lambda s, _: self._next(s), TIME_WIDTH),
                Column("Last", lambda s, _: time_of(link, s.last_run_at, "muted"), TIME_WIDTH),
                Column("Outcome", lambda s, _: _outcome(link, s), OUTCOME_WIDTH),
                Column("Work", lambda s, _: line(s.prompt, "muted"), 16, share=4, needs=110),
            ],
            lambda _: self.set_focus(self._history.rows),
            self._moved,
            _words,
        )
        self._history = Table[Run](
            "History",
            [
                Column("Started", lambda run, _: time_of(link, run.created_at, "muted"), TIME_WIDTH),
                Column("Outcome", lambda run, _: outcome(run), OUTCOME_WIDTH + 3),
                Column("Took", lambda run, _: cells.took(run), 7, needs=90, align="right"),
                Column("Cost", lambda run, _: cells.cost(run), 10, align="right"),
                Column("Result", lambda run, _: cells.result(run), 10, share=1),
            ],
            lambda run: self.open_run(run.id),
            self.refresh_bindings,
        )
        self._history.lead.add_class("lead")
        self._history_of: str | None = None
        self._waiting: set[str | None] = set()
        self.keep_fresh(self._load)
        self._history_reader = self.keep_fresh(
            self._load_history, lambda: not all(run.finished for run in self._history.items.values())
        )

    @property
    def filtered(self) -> Table[ScheduleInfo]:
        return self._schedules

    def switches(self) -> Iterable[Widget]:
        return [self._order]

    def contents(self) -> Iterable[Widget]:
        self._history.display = False
        return self._schedules, self._history

    def _next(self, schedule: ScheduleInfo) -> Text:
        if schedule.problem:
            return state("broken")
        if is_paused(schedule):
            return Text("▲ paused" if schedule.paused_reason else "paused", "warning")
        return time_of(self.link, schedule.next_run_at) or Text("–", "muted")

    async def _load(self) -> None:
        self._list(await self.link.call(ListSchedules()))
        if self._waiting != (waiting := {request.run for request in self.link.fleet.inbox.values()}):
            self._waiting = waiting
            self._schedules.rows.refresh()

    def _list(self, schedules: Iterable[ScheduleInfo]) -> None:
        ordered = sorted(schedules, key=_ORDERS[self._order.current])
        empty = advice("No workspace has a schedule.", hint("add", "add one", "Schedules page"))
        self._schedules.show({_key(schedule): schedule for schedule in ordered}, empty)
        paused, fleet = sum(map(is_paused, ordered)), self.link.fleet
        words = f"{paused:,} paused" * bool(paused)
        if fleet.all_paused():
            words = "this machine's are paused" if fleet.has_hosts else "all paused"
        self.summarise(Text(count(len(ordered), "schedule"), "muted"), Text(words, "warning"))

    def _sort_by(self, order: str) -> None:
        self._order.select(order)
        self._list(self._schedules.items.values())
        self._schedules.rows.action_jump(0)

    def _moved(self) -> None:
        schedule, history = self._schedules.selected, self._history
        history.display = history.lead.display = schedule is not None
        if schedule:
            history.name_as(_key(schedule), schedule.when + " · locked against agents" * schedule.locked)
            trouble = [line(words, "warning")] if (words := _trouble(schedule)) else []
            put(history.lead, Text("\n").join([line(schedule.prompt), *trouble]))
        if self._history_of != (key := _key(schedule) if schedule else None):
            self._history_of = key
            history.clear()
            self._history_reader.now()
        self.refresh_bindings()

    async def _load_history(self) -> None:
        if schedule := self._schedules.selected:
            runs = await self.link.call(ListRuns(schedule.workspace, schedule.name, limit=_MOST_RUNS))
            if self._history_of == _key(schedule):
                empty = advice("It has not run yet.", hint("run_now", "run it now", "Schedules page"))
                self._history.show({run.id: run for run in reversed(fold_skipped(runs[::-1]))}, empty)

    # Actions

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "cancel_run":
            return bool((run := self._history.selected) and not run.finished)
        if action in ("run_now", "pause", "edit", "remove", "workspace"):
            return self._schedules.selected is not None
        return super().check_action(action, parameters)

    def action_close(self) -> None:
        if self.focused is self._history.rows:
            self.set_focus(self._schedules.rows)
        else:
            super().action_close()

    def action_order(self, direction: int) -> None:
        self._order.step(direction)

    def action_run_now(self) -> None:
        if schedule := self._schedules.selected:
            self.do(self._fire, schedule)

    async def _fire(self, schedule: ScheduleInfo) -> None:
        await self.link.call(FireSchedule(schedule.workspace, schedule.name))
        self._history.clear()  # so that the new run is the selected one

    def action_pause(self) -> None:
        schedule = self._schedules.selected
        if self.link.fleet.all_paused(schedule.workspace if schedule else ""):
            self.action_pause_all()
        elif schedule:
            self.do(
                self.link.call, PauseSchedules(not is_paused(schedule), schedule.workspace, schedule.name)
            )

    def action_pause_all(self) -> None:
        from clai_tui.ui.settings.schedule import pause_all

        self.do(pause_all, self.link)

    def action_add(self) -> None:
        self.do(self._add)

    async def _add(self) -> None:
        from clai_tui.ui.settings.pickers import pick_workspace
        from clai_tui.ui.settings.schedule import edit_schedule

        if workspace := await pick_workspace(self.link):
            await edit_schedule(self.link, workspace, None)

    def action_edit(self) -> None:
        from clai_tui.ui.settings.schedule import edit_schedule

        if schedule := self._schedules.selected:
            self.do(edit_schedule, self.link, schedule.workspace, schedule.name)

    def action_remove(self) -> None:
        from clai_tui.ui.settings.schedule import remove_schedule

        if schedule := self._schedules.selected:
            self.do(remove_schedule, self.link, schedule.workspace, schedule.name)

    def action_workspace(self) -> None:
        if schedule := self._schedules.selected:
            self.link.go("chat", schedule.workspace)

    def action_cancel_run(self) -> None:
        if run := self._history.selected:
            self.do(self._cancel, run)

    async def _cancel(self, run: Run) -> None:
        if await confirm(self.link, f"Cancel this run of {run.schedule}?", "The schedule stays as it is."):
            await self.link.call(CancelRun(run.id))
