"""A message sent during a run is a queued run, until that run takes it in at its next step."""

from itertools import takewhile

from msgspec.structs import replace

from clai_tui.protocol.errors import Conflict
from clai_tui.protocol.messages import Recollection, Text
from clai_tui.protocol.plain_text import one_line
from clai_tui.protocol.runs import Run
from clai_tui.protocol.tasks import QueuedMessage
from clai_tui.runtime.active_run import ActiveRun
from clai_tui.runtime.model_choice import find_model, preferred_model
from clai_tui.runtime.services import Services
from clai_tui.runtime.supervisor import Supervisor
from clai_tui.store.runs import Job

Notes = dict[str, Recollection | None]
"""What was recalled, by prompt."""
_SHARED = ("status", "output", "error", "error_kind", "notices", "report", "model", "finished_at")


class MessageQueue:
    def __init__(self, services: Services, supervisor: Supervisor) -> None:
        self._services = services
        self._journal = services.journal
        self._runs = services.journal.store.runs
        self._supervisor = supervisor

    def listed(self, workspace: str | None) -> list[QueuedMessage]:
        waiting = filter(self._waits, self._runs.unfinished(workspace))
        return [QueuedMessage(run=run, text=self._runs.job(run.id).prompt) for run in waiting]

    def edit(self, run: str, text: str) -> Run:
        self._check_waits(run)
        text = self._services.masker().mask(text)
        with self._journal.transaction():
            self._runs.save_job(run, replace(self._runs.job(run), prompt=text))
            return self._journal.update_run(run, title=one_line(text))

    async def withdraw(self, run: str) -> Run:
        self._check_waits(run)
        return await self._supervisor.cancel(run, "Withdrawn by the operator.")

    def deliverable(self, active: ActiveRun) -> list[Run]:
        """None overtakes one that needs a turn of its own."""
        behind = map(self._runs.get, self._supervisor.behind(active))
        queued = (run for run in behind if run.status == "queued")
        if planned_at := active.planned_at:
            queued = (run for run in queued if run.created_at <= planned_at)
        return list(takewhile(lambda run: _fits(self._runs.job(run.id), active), queued))

    async def recall(self, active: ActiveRun) -> Notes:
        prompts = [self._runs.job(run.id).prompt for run in self.deliverable(active)]
        return {prompt: await active.recall(prompt) for prompt in prompts}

    def deliver(self, active: ActiveRun, notes: Notes) -> None:
        """Call inside a transaction."""
        for run in self.deliverable(active):
            job = self._runs.job(run.id)
            self._journal.update_run(
                run.id, status="running", joined=active.record.id, started_at=self._journal.clock.now()
            )
            active.record.add_message("user", (Text(job.prompt), *job.images), recalled=notes.get(job.prompt))

    def end_with(self, taker: Run) -> None:
        """Its usage stays the taker's, so that nothing is counted twice."""
        for run in self._runs.going(taker.chat):
            if run.joined == taker.id:
                self._journal.update_run(run.id, **{name: getattr(taker, name) for name in _SHARED})

    def _waits(self, run: Run) -> bool:
        is_message = run.trigger in ("chat", "delegate") and run.status == "queued"
        return is_message and not (self._supervisor.has_begun(run.id) or self._runs.job(run.id).compact)

    def _check_waits(self, run_id: str) -> None:
        run = self._runs.get(run_id)
        if run.finished:
            raise Conflict(f"Run {run.id} has already ended: {run.status}.")
        if not self._waits(run):
            raise Conflict(
                f"Run {run.id} is no longer a queued message. `clai cancel {run.id}` stops the work."
            )


def _fits(job: Job, active: ActiveRun) -> bool:
    """Whether it asks for nothing that the turn under way lacks. Unattended work keeps its lower caps."""
    return (
        not (job.schedule or job.command or job.pipeline or job.compact)
        and job.agent == active.job.agent
        and job.unattended <= active.job.unattended
        and _other_model(job, active) in (None, active.job.model, active.run.model)
    )


def _other_model(job: Job, active: ActiveRun) -> str | None:
    """The one that it names, or that a route picks for it: a route may exist to keep such text private."""
    if job.model or job.parent:
        return job.model
    home, agent = active.services.config.home(), active.agent.settings
    choice = find_model(home, agent, None, job.prompt)
    return choice.model if choice and choice.model != preferred_model(home, agent) else None
