"""The workspace's runs, and its helpers' tasks."""

import asyncio
from collections.abc import Callable
from typing import ClassVar

from rich.text import Text
from textual.binding import BindingType

from clai_tui.client.timeline import fold_skipped
from clai_tui.protocol.commands import CancelRun, ListRuns
from clai_tui.protocol.runs import Run
from clai_tui.protocol.tasks import ListTasks, MessageTask, ReopenTask, ReviewTasks, StopTask, Task
from clai_tui.ui.actions import bindings
from clai_tui.ui.chat.transcript import RunWindow
from clai_tui.ui.drawer.tab import ShortTab
from clai_tui.ui.link import Link
from clai_tui.ui.look import advice, fit, hint, line, outcome
from clai_tui.ui.settings.form import Field, Form, Values
from clai_tui.ui.wording import origin

_MOST_RUNS = 500


class _RunList[R: Run](ShortTab[R]):
    @property
    def changes_by_itself(self) -> bool:
        card = self.link.fleet.cards.get(self.workspace)
        return bool(card and card.active_runs) or not all(run.finished for run in self.items.values())

    def heading(self, name: str, run: Run, width: int) -> Text:
        left = Text.assemble(line(name, "bold"), (f" · {self.link.clock.when(run.created_at)}", "muted"))
        return fit(left, outcome(run), width)

    def open(self, item: R) -> None:
        self.app.push_screen(RunWindow(self.link, item))

    def action_diff(self) -> None:
        from clai_tui.ui.drawer.changes import show_changes

        if run := self.selected:
            self.do(show_changes, self.link, run)


class RunsTab(_RunList[Run]):
    BINDINGS: ClassVar[list[BindingType]] = bindings("Runs tab")
    LINES = 2

    def __init__(self, link: Link, stale: asyncio.Event, reply_to: Callable[[Run], None]) -> None:
        super().__init__(link, stale)
        self._reply_to = reply_to

    async def fetch(self) -> dict[str, Run]:
        runs = await self.link.call(ListRuns(self.workspace, limit=_MOST_RUNS))
        return {run.id: run for run in reversed(fold_skipped(runs[::-1]))}

    def when_empty(self) -> Text:
        return advice("No runs yet. Write in the chat to start one.")

    def row(self, item: Run, width: int) -> list[Text]:
        return [self.heading(origin(item), item, width), line(item.summary or item.title, "muted")]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if (run := self.selected) is None:
            return False
        if action in ("diff", "undo"):
            return run.finished and run.status not in ("skipped", "missed")
        return action != "cancel_run" or not run.finished

    def action_reply(self) -> None:
        if run := self.selected:
            self._reply_to(run)

    def action_undo(self) -> None:
        from clai_tui.ui.drawer.changes import undo_run

        if run := self.selected:
            self.do(undo_run, self.link, run)

    def action_cancel_run(self) -> None:
        if run := self.selected:
            self.send(CancelRun(run.id))


class TasksTab(_RunList[Task]):
    BINDINGS: ClassVar[list[BindingType]] = bindings("Tasks tab")
    LINES = 3

    async def fetch(self) -> dict[str, Task]:
        """Those that await review lead, however old."""
        workspace = self.workspace
        flagged = await self.link.call(ListTasks(workspace, unreviewed=True, limit=_MOST_RUNS))
        return {task.id: task for task in (*flagged, *await self.link.call(ListTasks(workspace, limit=200)))}

    def when_empty(self) -> Text:
        return advice("Nothing delegated yet.", hint("add_teammate", "add a teammate"))

    def row(self, item: Task, width: int) -> list[Text]:
        flag = Text("to review" if item.needs_review else "", "warning")
        result = line(item.summary, "muted")
        return [self.heading(item.agent, item, width), fit(line(item.title), flag, width), result]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if (task := self.selected) is None:
            return False
        if action == "review_all":
            return any(other.needs_review for other in self.items.values())
        if action == "review":
            return task.needs_review
        return task.finished == (action in ("reopen", "diff"))

    async def _write_to(self, task: Task, command: type[MessageTask | ReopenTask], title: str) -> None:
        async def save(values: Values) -> None:
            await self.link.call(command(task.id, values["text"]))
            self.link.tell(f"Sent to {task.agent}.")

        await self.app.push_screen_wait(
            Form(title, [Field("text", "Message")], save, task.title, verb="Send")
        )

    def action_message(self) -> None:
        if task := self.selected:
            self.do(self._write_to, task, MessageTask, f"Write to {task.agent}")

    def action_reopen(self) -> None:
        if task := self.selected:
            self.do(self._write_to, task, ReopenTask, f"Reopen the task of {task.agent}")

    def action_stop(self) -> None:
        if task := self.selected:
            self.send(StopTask(task.id))

    def action_review(self) -> None:
        if task := self.selected:
            self.send(ReviewTasks((task.id,)))

    def action_review_all(self) -> None:
        self.send(ReviewTasks(tuple(task.id for task in self.items.values() if task.needs_review)))
