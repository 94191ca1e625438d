"""Starts, resumes and cancels runs: workspaces side by side, one run at a time in each chat."""

import logging
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

import anyio
from anyio.abc import TaskGroup
from msgspec.structs import replace

from clai_tui.agent.ending import Ending
from clai_tui.protocol.events import DurableEvent, RunChanged
from clai_tui.protocol.plain_text import one_line
from clai_tui.protocol.runs import Run, RunStatus, outermost
from clai_tui.runtime.active_run import ActiveRun
from clai_tui.runtime.journal import DiskFull
from clai_tui.runtime.run_record import RunRecord
from clai_tui.runtime.services import Services
from clai_tui.runtime.signal import Signal
from clai_tui.store.runs import Job
from clai_tui.store.table import new_id

_LOOK_SECONDS = 1
log = logging.getLogger(__name__)

Preflight = Callable[[ActiveRun], Awaitable[str | Ending]]
"""Called before a scheduled run's first step, and again after a restart until its prompt is recorded.

Returns the prompt (unused for a command alone), or how the run ends without one. It may use the run's `job`,
`run` and `run_command`.
"""


class Supervisor:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._journal = services.journal
        self._store = services.journal.store
        self.preflight: Preflight | None = None
        self._active: dict[str, ActiveRun] = {}
        self._chats: dict[str, deque[str]] = {}
        self._ended: dict[str, Signal] = {}
        self._tasks: TaskGroup | None = None
        self._journal.listeners.append(self._hear)
        self._journal.problem_listeners.append(self._disk_changed)

    def submit(self, job: Job) -> Run:
        """Queue a run. It starts when the transaction around this call, if any, is committed."""
        job = replace(job, prompt=self._services.masker().mask(job.prompt))
        with self._journal.transaction():
            run = self._journal.save_run(self._new_run(job))
            self._store.runs.save_job(run.id, job)
            self._journal.after_commit(partial(self._enqueue, run))
        return run

    def record(self, job: Job, status: RunStatus, reason: str, count: int = 1) -> Run:
        """Record a run that never starts, such as a skipped or missed one."""
        run = self._new_run(job)
        return self._journal.save_run(
            replace(run, status=status, error=reason, count=count, finished_at=run.created_at)
        )

    def current_chat(self, workspace: str, *, new: bool = False) -> str:
        chat = None if new else self._store.workspaces.get(workspace).chat
        if not chat:
            with self._journal.transaction():
                self._store.workspaces.set(workspace, "chat", chat := new_id(12))
        return chat

    async def wait(self, run: str) -> Run:
        if not self._store.runs.get(run).finished:
            await self._ended.setdefault(run, Signal()).next()
        return self._store.runs.get(run)

    async def cancel(self, run: str, reason: str = "Cancelled by the operator.") -> Run:
        """With all that it started, even if the run itself has ended."""
        while going := self._to_cancel(run):
            self._abort_all(going, Ending("cancelled", reason))
            with anyio.move_on_after(_LOOK_SECONDS):
                for member in going:
                    await self.wait(member.id)
                continue
            if self._journal.problem:
                raise DiskFull(f"The run has stopped, but that is not recorded yet. {self._journal.problem}")
        return self._store.runs.get(run)

    def has_begun(self, run: str) -> bool:
        return run in self._active

    def behind(self, active: ActiveRun) -> Sequence[str]:
        """The runs submitted to its chat since, in order."""
        return self._chats[active.job.chat or active.run.chat]

    async def serve(self) -> None:
        """Resume what was unfinished, then run what is submitted, until cancelled."""
        await self._journal.persist(lambda: self._store.runs.count_restart(+1))
        async with anyio.create_task_group() as self._tasks:
            for run in self._store.runs.unfinished():
                self._enqueue(run)
            await anyio.sleep_forever()

    def _to_cancel(self, run_id: str) -> list[Run]:
        """An unfinished run ends its own tasks."""
        run = self._store.runs.get(run_id)
        return outermost(self._store.runs.still_going(run_id)) if run.finished else [run]

    def _abort(self, run: str, ending: Ending) -> None:
        if active := self._active.get(run):
            active.abort(ending)
        elif not (queued := self._store.runs.get(run)).finished:
            if queued.joined:
                self._abort(queued.joined, ending)
            else:
                RunRecord(queued, self._services).finish(ending)

    def _abort_all(self, runs: Sequence[Run], ending: Ending) -> None:
        """Those under way first, since ending the others may have to wait for the disk."""
        for run in sorted(runs, key=lambda run: not self.has_begun(run.id)):
            self._abort(run.id, ending)

    def _new_run(self, job: Job) -> Run:
        while self._store.runs.find(run_id := new_id(8)):
            pass
        return Run(
            id=run_id,
            workspace=job.workspace,
            chat=job.chat or new_id(12),
            agent=job.agent,
            title=one_line(job.command or job.prompt),
            trigger=job.trigger,
            unattended=job.unattended,
            schedule=job.schedule,
            slot=job.slot,
            pipeline=job.pipeline,
            step=job.step,
            parent=job.parent,
            call=job.call,
            background=job.background,
            origin=job.origin,
            created_at=self._journal.clock.now(),
        )

    def _enqueue(self, run: Run) -> None:
        if self._tasks is None:
            return  # `serve` will find it in the store
        if run.chat not in self._chats:
            self._chats[run.chat] = deque()
            self._tasks.start_soon(self._work_through, run.chat)
        self._chats[run.chat].append(run.id)

    async def _work_through(self, chat: str) -> None:
        queue = self._chats[chat]
        while queue:
            run = self._store.runs.get(queue.popleft())
            try:
                if not run.finished:
                    await self._drive(run)
            except Exception as error:  # it would end the runtime, and the next one too
                log.exception("The end of run %s cannot be recorded", run.id)
                await self._journal.persist(partial(self._abandon, run.id, error))
            finally:
                self._active.pop(run.id, None)
        del self._chats[chat]

    async def _drive(self, run: Run) -> None:
        active = self._active[run.id] = ActiveRun(run, self._services)
        try:
            ending = await active.drive(self.preflight)
        except Exception as error:
            log.exception("Run %s failed", run.id)
            ending = Ending("failed", _own_fault(error))
        if ending.error_kind == "budget":
            self._stop_at_cap(run, ending)
        stopped = ending.status == "cancelled" or ending.error_kind == "budget"
        await self._end_tasks(run, spare_background=run.outlived_by_tasks and not stopped)
        for feature in self._services.features:
            await feature.at_rest(active)
        await self._journal.persist(partial(active.record.finish, ending))

    def _stop_at_cap(self, run: Run, ending: Ending) -> None:
        """The cap was shared, so neither its caller nor other work under it may ask again."""
        top = self._store.runs.lineage(run.id)[-1]
        for other in outermost(self._store.runs.still_going(top.origin or top.id)):
            if other.id != run.id and (active := self._active.get(other.id)):
                active.abort(ending)
        if caller := self._active.get(run.parent or ""):
            caller.abort(ending)

    async def _end_tasks(self, run: Run, *, spare_background: bool) -> None:
        orphaned = Ending("cancelled", "The run that delegated it ended.")
        while tasks := [
            task
            for task in self._store.runs.tasks(run.id)
            if not (task.finished or (spare_background and task.background))
        ]:
            self._abort_all([task for task in tasks if self.has_begun(task.id)], orphaned)  # needs no disk
            await self._journal.persist(partial(self._abort_all, tasks, orphaned))
            for task in tasks:
                await self.wait(task.id)

    def _abandon(self, run: str, error: Exception) -> None:
        """End a run with as little as can be written."""
        self._services.inbox.withdraw(run)
        self._services.drafts.drop(run)
        cause = self._services.masker().mask(_own_fault(error))
        self._journal.update_run(run, status="failed", error=cause, finished_at=self._journal.clock.now())

    def _disk_changed(self) -> None:
        for active in self._active.values():
            active.record.stopwatch.set_paused("disk", bool(self._journal.problem))

    def _hear(self, event: DurableEvent) -> None:
        if not isinstance(event, RunChanged):
            return
        if active := self._active.get(event.run.id):
            active.run_changed(event.run)
        if event.run.finished and (ended := self._ended.pop(event.run.id, None)):
            ended.fire()


def _own_fault(error: Exception) -> str:
    return f"An error in clai itself ({one_line(repr(error), 300)}). The runtime's log has the details."
