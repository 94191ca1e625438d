"""Helpers' tasks are runs of their own, tied to the call that delegated them."""

from clai_tui.config.agents import Agent, delegates_of
from clai_tui.config.live import LiveConfig
from clai_tui.protocol.runs import Run
from clai_tui.runtime.journal import Journal
from clai_tui.runtime.supervisor import Supervisor
from clai_tui.store.runs import Job


class Tasks:
    """See `Team`."""

    def __init__(self, journal: Journal, config: LiveConfig, supervisor: Supervisor) -> None:
        self._journal = journal
        self._runs = journal.store.runs
        self._config = config
        self._supervisor = supervisor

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
