"""Handing tasks to teammates, and steering them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, Protocol

from msgspec import Meta

from clai_tui.config.agents import Agent
from clai_tui.protocol.errors import Conflict
from clai_tui.protocol.plain_text import one_line
from clai_tui.protocol.runs import Run
from clai_tui.tools.base import Arguments, Caller, Output, Tool, ToolError

DEEPEST = 4

TaskId = Annotated[str, Meta(description="The id of a task that you started.")]
Message = Annotated[str, Meta(min_length=1)]
Background = Annotated[
    bool, Meta(description="Return the task's id at once. Its result comes to you later as a message.")
]


class Team(Protocol):
    def delegates(self, agent: Agent) -> list[str]: ...

    def depth(self, run: Run) -> int:
        """0 for a run that nobody delegated."""

    def own(self, caller: Caller, task: str) -> Run:
        """The latest turn of a task that was started from the caller's chat."""

    async def start(
        self, caller: Caller, agent: str, prompt: str, *, background: bool, reopens: str | None = None
    ) -> Run:
        """Start the call's task, unless it has one from before a restart."""

    async def wait(self, task: Run) -> Run: ...

    async def tell(self, caller: Caller, task: Run, text: str) -> None:
        """Queue the call's message, unless that was done before a restart."""

    async def stop(self, task: str, reason: str) -> Run: ...


def verdict(task: Run) -> str:
    report = task.report and f"Its report ({task.report.status}): {task.report.summary}"
    heading = f"{task.agent} ended {task.status}. (task {task.id})"
    return "\n\n".join(filter(None, (heading, report or task.error, task.output)))


def complaint(task: Run) -> str | None:
    """What the operator hears of a task, even if its caller glosses over it."""
    if task.status == "ok":
        return None
    reason = task.notices[-1] if task.succeeded and task.notices else task.summary
    return f"{task.agent}'s task ended {task.status}: {one_line(reason, 300)}"


@contextmanager
def _conflicts_told() -> Iterator[None]:
    try:
        yield
    except Conflict as error:
        raise ToolError(str(error)) from error


class _TeamTool[A: Arguments](Tool[A]):
    concurrent = True
    resumable = True

    def __init__(self, team: Team) -> None:
        self._team = team

    def offered_to(self, agent: Agent) -> bool:
        return bool(self._team.delegates(agent))

    def _check_may_delegate(self, caller: Caller, agent: str) -> None:
        delegates = self._team.delegates(caller.agent)
        if agent not in delegates:
            raise ToolError(f'You cannot delegate to "{agent}", only to: {", ".join(delegates)}.')
        if self._team.depth(caller.run) >= DEEPEST:
            raise ToolError(f"Delegation stops at {DEEPEST} levels. Do this task yourself.")

    async def _outcome(self, task: Run, caller: Caller) -> Output:
        if task.background:
            return Output(
                f"Started task {task.id}. Its result will come to you as a message. "
                "Do not poll: do other work, or end your turn."
            )
        task = await self._team.wait(task)
        if notice := complaint(task):
            caller.notice(notice, denial=True)
        return Output(verdict(task), is_error=not task.succeeded)


class Delegation(Arguments, frozen=True):
    agent: Annotated[str, Meta(description="The teammate's name.")]
    task: Annotated[str, Meta(description="The whole task: it sees nothing of this chat.", min_length=1)]
    background: Background = False


class Delegate(_TeamTool[Delegation]):
    name = "delegate"
    description = "Give a teammate a task and get its verdict. Several calls in one reply run side by side."
    arguments = Delegation

    async def review(self, arguments: Delegation, caller: Caller) -> None:
        self._check_may_delegate(caller, arguments.agent)

    async def execute(self, arguments: Delegation, caller: Caller) -> Output:
        task = await self._team.start(
            caller, arguments.agent, arguments.task, background=arguments.background
        )
        return await self._outcome(task, caller)


class Reopening(Arguments, frozen=True):
    task: TaskId
    message: Message
    background: Background = False


class ReopenTask(_TeamTool[Reopening]):
    name = "reopen_task"
    description = "Give an ended task a follow-up and get a new verdict. The teammate remembers the task."
    arguments = Reopening

    async def review(self, arguments: Reopening, caller: Caller) -> None:
        self._check_may_delegate(caller, self._team.own(caller, arguments.task).agent)

    async def execute(self, arguments: Reopening, caller: Caller) -> Output:
        agent = self._team.own(caller, arguments.task).agent
        with _conflicts_told():
            task = await self._team.start(
                caller, agent, arguments.message, background=arguments.background, reopens=arguments.task
            )
        return await self._outcome(task, caller)


class Messaging(Arguments, frozen=True):
    task: TaskId
    message: Message


class MessageTask(_TeamTool[Messaging]):
    name = "message_task"
    description = "Send a running task a message, which it reads at its next step."
    arguments = Messaging

    async def review(self, arguments: Messaging, caller: Caller) -> None:
        self._check_may_delegate(caller, self._team.own(caller, arguments.task).agent)

    async def execute(self, arguments: Messaging, caller: Caller) -> Output:
        with _conflicts_told():
            await self._team.tell(caller, self._team.own(caller, arguments.task), arguments.message)
        return Output("Sent.")


class Stopping(Arguments, frozen=True):
    task: TaskId


class StopTask(_TeamTool[Stopping]):
    name = "stop_task"
    description = "Stop a running task, and the tasks that it started."
    arguments = Stopping

    async def review(self, arguments: Stopping, caller: Caller) -> None:
        self._team.own(caller, arguments.task)

    async def execute(self, arguments: Stopping, caller: Caller) -> Output:
        task = await self._team.stop(arguments.task, f"Stopped by {caller.agent.name}.")
        return Output("Stopped." if task.status == "cancelled" else f"It had already ended {task.status}.")


def team_tools(team: Team) -> list[Tool[Any]]:
    return [Delegate(team), MessageTask(team), ReopenTask(team), StopTask(team)]
