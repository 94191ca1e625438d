"""Helpers' tasks are runs of their own, tied to the call that delegated them.

A task has a chat of its own. A message to it, and a reopening, are further runs in that chat.
"""

from collections.abc import Sequence

from msgspec.structs import asdict, replace

from clai_tui.config.agents import Agent, delegates_of
from clai_tui.protocol.errors import Conflict, NotFound, UsageError
from clai_tui.protocol.events import DurableEvent, RunChanged
from clai_tui.protocol.runs import Run
from clai_tui.protocol.tasks import Task
from clai_tui.runtime.active_run import ActiveRun
from clai_tui.runtime.feature import Feature
from clai_tui.runtime.message_queue import MessageQueue
from clai_tui.runtime.model_choice import find_model
from clai_tui.runtime.services import Services
from clai_tui.runtime.signal import Signal
from clai_tui.runtime.supervisor import Supervisor
from clai_tui.runtime.task_results import TaskResults
from clai_tui.store.runs import Job
from clai_tui.store.tasks import TaskRecords
from clai_tui.tools.base import Caller, ToolError
from clai_tui.tools.team import team_tools

MOST_IN_BACKGROUND = 100
MOST_WAKES = 50
"""Ends a chain that no cap would, such as one on a free model."""


class Tasks(Feature):
    """See `Team` for what the tools call."""

    def __init__(self, services: Services, supervisor: Supervisor) -> None:
        self._services = services
        self._journal = journal = services.journal
        self._runs = journal.store.runs
        self._records = TaskRecords(journal.store.db, Run)
        self._config = services.config
        self._supervisor = supervisor
        self._results = TaskResults(journal, self._records, supervisor)
        self._news: dict[str, Signal] = {}
        """By chat, for the runs that wait for their background tasks."""
        self.queue = MessageQueue(services, supervisor)
        services.gate.add(*team_tools(self))
        journal.reactors.append(self._react)
        journal.listeners.append(self._hear)

    async def before_reply(self, active: ActiveRun) -> None:
        if self._has_mail(active):
            await self._deliver(active)

    async def prolong(self, active: ActiveRun) -> bool:
        """In a chat, what comes after the final reply gets a run of its own, so that the reply stands."""
        run = active.run
        if run.outlived_by_tasks:
            return False
        news = self._news[run.chat] = Signal()
        try:
            while not self._records.results(run.chat):
                has_tasks = any(not task.finished for task in self._runs.tasks(run.id))
                if (has_tasks or run.parent) and self.queue.deliverable(active):
                    break
                if not has_tasks:
                    return False
                await news.next()
        finally:
            del self._news[run.chat]
        return await self._deliver(active) or await self.prolong(active)

    # What the operator does.

    def listed(self, workspace: str | None, unreviewed: bool, limit: int) -> list[Task]:
        records = self._records
        tasks = records.flagged(workspace, limit) if unreviewed else records.newest(workspace, limit)
        return [Task(**asdict(task), needs_review=records.is_flagged(task.id)) for task in tasks]

    def latest(self, task: str) -> Run:
        """Any of a task's ids stands for its turn under way, or else its last."""
        turns = [turn for turn in self._records.turns(self._get(task).chat) if not turn.joined]
        going = (turn for turn in turns if not turn.finished)
        begun = (turn for turn in reversed(turns) if turn.started_at)
        return next(going, None) or next(begun, turns[0])

    def message(self, task: str, text: str) -> Run:
        return self._supervisor.submit(self._message_job(task, f"From the operator: {text}"))

    def reopen(self, task: str, text: str) -> Run:
        ended = self._ended(task)
        if ended.agent not in self._config.workspace(ended.workspace).team:
            raise UsageError(f'"{ended.agent}" is no longer on the team of {ended.workspace}.')
        with self._journal.transaction():
            self._records.unflag(ended.id)
            return self._supervisor.submit(self._next_turn(ended, f"From the operator: {text}"))

    async def stop(self, task: str, reason: str = "Stopped by the operator.") -> Run:
        latest = self.latest(task)
        for turn in reversed(self._runs.going(latest.chat)):
            await self._supervisor.cancel(turn.id, reason)
        return await self._supervisor.cancel(latest.id, reason)

    def mark_reviewed(self, named: Sequence[str], workspace: str | None) -> list[str]:
        tasks = [self._get(task) for task in dict.fromkeys(named)] or self._records.flagged(workspace)
        if stray := next((task for task in tasks if workspace not in (None, task.workspace)), None):
            raise UsageError(f"Task {stray.id} belongs to {stray.workspace}, not to {workspace}.")
        tasks = [task for task in tasks if self._records.is_flagged(task.id)]
        with self._journal.transaction():
            for task in tasks:
                self._records.unflag(task.id)
        for name in {task.workspace for task in tasks}:
            self._services.changed(name)
        return [task.id for task in tasks]

    # What a caller does.

    def delegates(self, agent: Agent) -> list[str]:
        return delegates_of(agent.name, self._config.workspace(agent.workspace).team)

    def depth(self, run: Run) -> int:
        return sum(each.trigger == "delegate" for each in self._runs.lineage(run.id))

    def own(self, caller: Caller, task: str) -> Run:
        found = self._runs.find(task)
        if not (found and found.trigger == "delegate" and self._caller_of(found).chat == caller.run.chat):
            raise ToolError(f'You started no task "{task}".')
        return self.latest(task)

    async def start(
        self, caller: Caller, agent: str, prompt: str, *, background: bool, reopens: str | None = None
    ) -> Run:
        parent = caller.run
        siblings = self._runs.tasks(parent.id)
        if task := next((task for task in siblings if task.call == caller.call_id), None):
            return task

        def submit() -> Run:
            if background:
                self._check_background(parent, siblings)
            job = Job(
                workspace=parent.workspace,
                prompt=prompt,
                agent=agent,
                model=self._borrowed_model(parent, agent, prompt),
                chat=self._ended(reopens).chat if reopens else None,
                trigger="delegate",
                unattended=parent.unattended,
                parent=parent.id,
                call=caller.call_id,
                background=background,
            )
            return self._supervisor.submit(job)

        return await self._journal.persist(submit)

    async def wait(self, task: Run) -> Run:
        return await self._supervisor.wait(task.id)

    async def tell(self, caller: Caller, task: Run, text: str) -> None:
        def submit() -> None:
            if not any(turn.call == caller.call_id for turn in self._records.turns(task.chat)):
                self._supervisor.submit(replace(self._message_job(task.id, text), call=caller.call_id))

        await self._journal.persist(submit)

    def _get(self, task: str) -> Run:
        found = self._runs.find(task)
        if not found or found.trigger != "delegate":
            raise NotFound(f'There is no task "{task}". `clai task list` lists them.')
        return found

    def _caller_of(self, task: Run) -> Run:
        return self._runs.get(task.parent or "")

    def _ended(self, task: str) -> Run:
        if not (latest := self.latest(task)).finished:
            raise Conflict(f"Task {task} has not ended. Send it a message instead.")
        return latest

    def _message_job(self, task: str, text: str) -> Job:
        if (latest := self.latest(task)).finished:
            raise Conflict(f"Task {task} has already ended: {latest.status}. Reopen it instead.")
        return self._next_turn(latest, text)

    def _next_turn(self, task: Run, text: str) -> Job:
        if task.finished:
            model = self._borrowed_model(self._caller_of(task), task.agent, text)
        else:
            model = self._runs.job(task.id).model
        return Job(
            workspace=task.workspace,
            prompt=text,
            agent=task.agent,
            model=model,
            chat=task.chat,
            trigger="delegate",
            unattended=task.unattended,
            parent=task.parent,
            background=True,
        )

    def _borrowed_model(self, parent: Run, agent: str, prompt: str) -> str | None:
        """With no model of its own, no route and no default, a helper works on its caller's."""
        home, settings = self._config.home(), self._config.workspace(parent.workspace).team[agent]
        return None if find_model(home, settings, None, prompt) else parent.model

    def _check_background(self, parent: Run, siblings: list[Run]) -> None:
        if sum(task.background and not task.finished for task in siblings) >= MOST_IN_BACKGROUND:
            raise ToolError(f"{MOST_IN_BACKGROUND} of your tasks are running. Wait for their results first.")
        if parent.origin and len(self._runs.wakes(parent.origin)) >= MOST_WAKES:
            raise ToolError(
                f"Background tasks have woken you {MOST_WAKES} times since the operator's message. "
                "Start no more: finish, and say what is left."
            )

    def _has_mail(self, active: ActiveRun) -> bool:
        return bool(
            self._records.results(active.job.chat or active.run.chat) or self.queue.deliverable(active)
        )

    async def _deliver(self, active: ActiveRun) -> bool:
        """False if a message was withdrawn while the disk was full, and nothing else waits."""
        notes = await self.queue.recall(active)

        def record() -> bool:
            has_mail = self._has_mail(active)
            self._results.deliver(active)
            self.queue.deliver(active, notes)
            return has_mail

        return await self._journal.persist(record)

    def _react(self, event: DurableEvent) -> None:
        if not isinstance(event, RunChanged) or not (run := event.run).finished or run.joined:
            return
        self.queue.end_with(run)
        if run.trigger == "delegate" and run.status in ("failed", "blocked"):
            self._records.flag(run.id)
        if run.background:
            self._results.post(run, self._caller_of(run))
        elif not run.parent:
            self._results.wake(run.chat)

    def _hear(self, event: DurableEvent) -> None:
        if self._news and isinstance(event, RunChanged) and event.run.status not in ("running", "waiting"):
            run = event.run
            for chat in (run.chat, *([self._caller_of(run).chat] if run.parent else [])):
                if news := self._news.get(chat):
                    news.fire()
