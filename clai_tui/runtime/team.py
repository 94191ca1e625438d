"""Helpers' tasks are runs of their own, tied to the call that delegated them."""

from clai_tui.config.agents import Agent, delegates_of
from clai_tui.protocol.runs import Run
from clai_tui.runtime.feature import Feature
from clai_tui.runtime.services import Services
from clai_tui.runtime.supervisor import Supervisor
from clai_tui.store.runs import Job
from clai_tui.tools.team import Delegate


class Tasks(Feature):
    """See `Team`."""

    def __init__(self, services: Services, supervisor: Supervisor) -> None:
        self._journal = services.journal
        self._runs = services.journal.store.runs
        self._config = services.config
        self._supervisor = supervisor
        services.gate.add(Delegate(self))

    def delegates(self, agent: Agent) -> list[str]:
        return delegates_of(agent.name, self._config.workspace(agent.workspace).team)

    def depth(self, run: Run) -> int:
        return len(self._runs.lineage(run.id)) - 1

    async def task(self, parent: Run, call: str, agent: str, prompt: str) -> Run:
        task = next((task for task in self._runs.tasks(parent.id) if task.call == call), None)
        if task is None:
            config = self._config
            # With no model of its own and no default, a helper works on its caller's.
            has_model = config.workspace(parent.workspace).team[agent].model or config.home().default_model
            job = Job(
                workspace=parent.workspace,
                prompt=prompt,
                agent=agent,
                model=None if has_model else parent.model,
                trigger="delegate",
                unattended=parent.unattended,
                parent=parent.id,
                call=call,
            )
            task = await self._journal.persist(lambda: self._supervisor.submit(job))
        return await self._supervisor.wait(task.id)
