"""`delegate`: hand a task to a teammate."""

from typing import Annotated, Protocol

from msgspec import Meta

from clai_tui.config.agents import Agent
from clai_tui.protocol.plain_text import one_line
from clai_tui.protocol.runs import Run
from clai_tui.tools.base import Arguments, Caller, Output, Tool, ToolError

DEEPEST = 4


class Team(Protocol):
    def delegates(self, agent: Agent) -> list[str]: ...

    def depth(self, run: Run) -> int:
        """0 for a run that nobody delegated."""

    async def task(self, parent: Run, call: str, agent: str, prompt: str) -> Run:
        """Start the call's task unless it has one, and return it once it has ended."""


class Delegation(Arguments, frozen=True):
    agent: Annotated[str, Meta(description="The teammate's name.")]
    task: Annotated[str, Meta(description="The whole task: it sees nothing of this chat.", min_length=1)]


class Delegate(Tool[Delegation]):
    name = "delegate"
    description = "Give a teammate a task and get its verdict. Several calls in one reply run side by side."
    arguments = Delegation
    concurrent = True
    resumable = True

    def __init__(self, team: Team) -> None:
        self._team = team

    def offered_to(self, agent: Agent) -> bool:
        return bool(self._team.delegates(agent))

    async def review(self, arguments: Delegation, caller: Caller) -> None:
        delegates = self._team.delegates(caller.agent)
        if arguments.agent not in delegates:
            raise ToolError(f'You cannot delegate to "{arguments.agent}", only to: {", ".join(delegates)}.')
        if self._team.depth(caller.run) >= DEEPEST:
            raise ToolError(f"Delegation stops at {DEEPEST} levels. Do this task yourself.")

    async def execute(self, arguments: Delegation, caller: Caller) -> Output:
        task = await self._team.task(caller.run, caller.call_id, arguments.agent, arguments.task)
        if task.status != "ok":  # the operator hears of it even if the caller glosses over it
            reason = task.notices[-1] if task.succeeded and task.notices else task.summary
            caller.notice(f"{task.agent}'s task ended {task.status}: {one_line(reason, 300)}", denial=True)
        verdict = f"{task.agent} ended {task.status}."
        report = task.report and f"Its report ({task.report.status}): {task.report.summary}"
        text = "\n\n".join(filter(None, (verdict, report or task.error, task.output)))
        return Output(text, is_error=not task.succeeded)
