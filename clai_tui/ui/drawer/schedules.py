"""The workspace's schedules."""

from typing import ClassVar

from rich.text import Text
from textual.binding import BindingType

from clai_tui.protocol.commands import FireSchedule, ListRuns, ListSchedules, PauseSchedules
from clai_tui.protocol.fleet import ScheduleInfo
from clai_tui.ui.actions import bindings
from clai_tui.ui.chat.transcript import RunWindow
from clai_tui.ui.drawer.tab import ShortTab
from clai_tui.ui.look import MARKS, advice, fit, hint, line
from clai_tui.ui.wording import is_paused


class SchedulesTab(ShortTab[ScheduleInfo]):
    BINDINGS: ClassVar[list[BindingType]] = bindings("Schedules tab")
    LINES = 3

    async def fetch(self) -> dict[str, ScheduleInfo]:
        return {schedule.name: schedule for schedule in await self.link.call(ListSchedules(self.workspace))}

    def when_empty(self) -> Text:
        return advice("No schedules yet.", hint("add_schedule", "add one"))

    def row(self, item: ScheduleInfo, width: int) -> list[Text]:
        when = self.link.clock.when
        due = Text(f"next {when(item.next_run_at)}" if item.next_run_at else "", "muted")
        name = line(item.name, "bold") + Text(" locked" if item.locked else "", "muted")
        last = Text()
        if item.last_outcome and item.last_run_at:
            last = Text.assemble(MARKS[item.last_outcome], (f" {when(item.last_run_at)}", "muted"))
        trouble = item.problem or item.paused_reason
        return [
            fit(name, Text("paused", "warning") if is_paused(item) else due, width),
            fit(line(item.when), last, width),
            line(trouble, "warning") if trouble else line(item.prompt, "muted"),
        ]

    def open(self, item: ScheduleInfo) -> None:
        self.do(self._open_last_run, item)

    async def _open_last_run(self, schedule: ScheduleInfo) -> None:
        if runs := await self.link.call(ListRuns(schedule.workspace, schedule.name, limit=1)):
            self.app.push_screen(RunWindow(self.link, runs[0]))
        else:
            self.link.tell(f"{schedule.name} has not run yet.")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return self.selected is not None

    def action_run_now(self) -> None:
        if schedule := self.selected:
            self.link.send(FireSchedule(schedule.workspace, schedule.name), f"Started {schedule.name}.")

    def action_pause(self) -> None:
        if schedule := self.selected:
            self.send(PauseSchedules(not is_paused(schedule), schedule.workspace, schedule.name))

    def action_remove_schedule(self) -> None:
        from clai_tui.ui.settings.schedule import remove_schedule

        if schedule := self.selected:
            self.do(remove_schedule, self.link, schedule.workspace, schedule.name)
