"""Undo's part in each run, and its answers to clients."""

import os
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial

import anyio
from anyio.abc import TaskGroup

from clai_tui.memory.notes import FACTS
from clai_tui.memory.vault import LEFT_BY_RUNS
from clai_tui.protocol.changes import Changes, Undone
from clai_tui.protocol.errors import ClaiError, Conflict, NotFound
from clai_tui.protocol.events import DurableEvent, RunChanged
from clai_tui.runtime.active_run import ActiveRun
from clai_tui.runtime.feature import Feature
from clai_tui.runtime.services import Services
from clai_tui.runtime.signal import Signal
from clai_tui.runtime.supervisor import Supervisor
from clai_tui.runtime.undo import sweep, undoing
from clai_tui.runtime.undo.archive import Archive
from clai_tui.runtime.undo.limits import COVERAGE, KEPT_DAYS
from clai_tui.runtime.undo.record import OPERATOR, Subject, not_recorded, record_of, shown
from clai_tui.runtime.undo.tracker import BEAT_SECONDS, MARK, Place, Tracker
from clai_tui.sandbox.pathwalk import is_within
from clai_tui.store.table import new_id
from clai_tui.store.undo_archives import UndoArchives

_HEAD_START_SECONDS = 0.3
_FRESH_SECONDS = 60
_SWEEP_SECONDS = 3600
_THREADS = 4
_WRITTEN_BY_CLAI = (*LEFT_BY_RUNS, f"{FACTS}.gitignore")
_UNDO = "undo-"


class Undo(Feature):
    def __init__(self, services: Services, supervisor: Supervisor) -> None:
        self._services = services
        self._runs = services.journal.store.runs
        self._archives = UndoArchives(services.journal.store.db)
        self._folder = services.config.paths.state / "undo"
        self._instructions = services.sandbox.policy.instructions
        self._trackers: dict[str, Tracker] = {}
        self._threads = anyio.CapacityLimiter(_THREADS)
        self._tasks: TaskGroup | None = None
        self._preparing: dict[str, anyio.CancelScope] = {}
        self._opened = Signal()
        services.journal.listeners.append(self._hear)

    async def serve(self) -> None:
        for mark in self._folder.glob(f"*{MARK}"):
            self._tracker(mark.stem)
        try:
            async with anyio.create_task_group() as self._tasks:
                self._tasks.start_soon(self._watch_open_spans)
                self._tasks.start_soon(self._sweep_after_removals)
                while True:
                    await anyio.sleep(_SWEEP_SECONDS / 60)
                    await self._sweep()
                    await self._expire()
                    await anyio.sleep(_SWEEP_SECONDS)
        finally:
            self._tasks = None

    async def before_reply(self, active: ActiveRun) -> None:
        if self._tasks and active.record.id not in self._preparing:
            scope = self._preparing[active.record.id] = anyio.CancelScope()
            self._tasks.start_soon(self._prepare, active.job.workspace, scope)

    @asynccontextmanager
    async def writing(self, active: ActiveRun) -> AsyncIterator[None]:
        tracker = await self._tracker_for(active.job.workspace)
        async with tracker.writing(active.record.id) as problem:
            self._opened.fire()
            if problem:
                active.notice(not_recorded(problem))
            yield

    @asynccontextmanager
    async def by_operator(self, workspace: str) -> AsyncIterator[None]:
        """Around a change that a person makes through clai, so that it passes for no run's."""
        if not ((tracker := self._existing(workspace)) and tracker.span.writers):
            yield
            return
        try:
            async with tracker.writing(OPERATOR):
                yield
        finally:
            await self._catch_up(tracker, {OPERATOR})

    async def at_rest(self, active: ActiveRun) -> None:
        """Now, since whoever hears of the end may edit the files at once."""
        if (tracker := self._existing(active.job.workspace)) and active.record.id not in tracker.at_work:
            await self._catch_up(tracker, {active.record.id})
            if tracker.span.problem and active.record.id in tracker.span.writers:
                active.notice(not_recorded(tracker.span.problem))

    async def changes(self, run: str, patches: bool = True, paths: Sequence[str] = ()) -> Changes:
        from clai_tui.runtime.undo.patches import describe

        subject, masker = await self._subject(run), self._services.masker()
        if not (tracker := self._existing(subject.workspace)):
            return Changes(run, subject.workspace, coverage=COVERAGE)
        await self._catch_up(tracker, set(subject.writers))
        wanted = [os.path.normpath(f"/{path}") for path in paths] or ["/"]

        def read(archive: Archive) -> Changes:
            record = record_of(subject, archive)
            if tracker.span.problem and not set(tracker.span.writers).isdisjoint(subject.writers):
                record.warnings.append(not_recorded(tracker.span.problem))
            if subject.going:
                record.warnings.append(f"Still at work: {', '.join(subject.going)}.")
            chosen = [c for c in record.changes if any(is_within(f"/{shown(c, masker)}", w) for w in wanted)]
            files = tuple(describe(chosen, archive, masker, patches))
            notes = record.not_covered(masker), tuple(record.warnings), COVERAGE
            return Changes(run, subject.workspace, files, *notes, archive.undo_of(run))

        async with tracker.lock:
            return await tracker.in_thread(read)

    async def changed_paths(self, run: str) -> list[str]:
        """The files that are surely the work of the run or its helpers, and that it did not delete."""
        with suppress(ClaiError):
            files = (await self.changes(run, patches=False)).files
            return [f.path for f in files if not (f.change == "deleted" or f.doubt or f.path.endswith("/"))]
        return []

    async def last_changes(self, workspace: str) -> Changes | None:
        if not (tracker := self._existing(workspace)):
            return None
        async with tracker.lock:
            writer = await tracker.in_thread(Archive.last_writer)
        if not (writer and self._runs.find(writer)):
            return None
        return await self.changes(self._runs.lineage(writer)[-1].id, patches=False)

    async def undo(self, run: str, doubtful: bool) -> Undone:
        subject = await self._subject(run)
        if subject.going:
            raise Conflict(f"Still at work: {', '.join(subject.going)}. Wait, or use `clai cancel {run}`.")
        if not (tracker := self._existing(subject.workspace)):
            return Undone(run, None, coverage=COVERAGE)
        work = partial(
            undoing.undo,
            subject=subject,
            undo_id=f"{_UNDO}{tracker.file.stem}-{new_id(4)}",
            doubtful=doubtful,
            folder=tracker.place().folder,
            instructions=self._instructions,
            masker=self._services.masker(),
        )
        async with tracker.lock:
            if tracker.span.writers:
                await tracker.look()
            undone = await tracker.in_thread(work)
        self._services.changed(subject.workspace)
        return undone

    async def _subject(self, name: str) -> Subject:
        if name.startswith(_UNDO):
            workspace = self._archives.owners().get(name.split("-")[1])
            if workspace and (tracker := self._existing(workspace)):
                async with tracker.lock:
                    if await tracker.in_thread(lambda archive: archive.spans_of([name])):
                        return Subject(name, workspace, [name])
            raise NotFound(f'There is no undo "{name}", or it is no longer kept.')
        run = self._runs.get(name)
        if run.joined:
            run = self._runs.get(run.joined)
        self._services.config.workspace(run.workspace)
        family = self._runs.with_tasks([run.id])
        going = [member.id for member in family if not member.finished]
        return Subject(name, run.workspace, {m.id for m in family}, run.created_at.timestamp(), going)

    def _tracker(self, archive: str) -> Tracker:
        if archive not in self._trackers:
            file, place = self._folder / f"{archive}.db", partial(self._place, archive)
            self._trackers[archive] = Tracker(file, place, self._instructions, self._threads)
        return self._trackers[archive]

    def _existing(self, workspace: str) -> Tracker | None:
        archive = self._archives.find(workspace)
        return self._tracker(archive) if archive else None

    async def _tracker_for(self, workspace: str) -> Tracker:
        def assign() -> str:
            return self._archives.find(workspace) or self._archives.assign(workspace)

        return self._existing(workspace) or self._tracker(await self._services.journal.persist(assign))

    def _place(self, archive: str) -> Place:
        config = self._services.config
        if (name := self._archives.owners().get(archive)) is None:
            raise NotFound("The workspace was removed.")
        folder, paths = str(config.workspace(name).folder), config.paths
        others = (paths.config, paths.data, paths.state, *(each.folder for each in config.known.values()))
        inside = (path[len(folder) + 1 :] for path in map(str, others) if path.startswith(f"{folder}/"))
        return Place(folder, set(map(os.fsencode, (*_WRITTEN_BY_CLAI, *inside))))

    async def _catch_up(self, tracker: Tracker, runs: set[str]) -> None:
        if not runs.isdisjoint(tracker.span.writers):
            async with tracker.lock:
                try:
                    if not runs.isdisjoint(tracker.span.writers):
                        await tracker.look()
                except ClaiError as error:
                    tracker.give_up(error)

    async def _prepare(self, workspace: str, scope: anyio.CancelScope) -> None:
        """Copy what is new while the model answers, so that the first tool waits only for a quick look."""
        with scope, suppress(ClaiError, OSError):
            await anyio.sleep(_HEAD_START_SECONDS)
            folder = self._services.config.workspace(workspace).folder
            if len(await anyio.to_thread.run_sync(os.listdir, folder)) > 1:  # more than its settings
                tracker = await self._tracker_for(workspace)
                async with tracker.lock:
                    if not tracker.span.writers and time.time() - tracker.looked_at > _FRESH_SECONDS:
                        await tracker.look()

    def _hear(self, event: DurableEvent) -> None:
        if isinstance(event, RunChanged) and event.run.finished and event.run.id in self._preparing:
            self._preparing.pop(event.run.id).cancel()

    async def _watch_open_spans(self) -> None:
        def unclosed() -> list[Tracker]:
            return [tracker for tracker in self._trackers.values() if tracker.span.writers]

        while True:
            await self._opened.until(unclosed)
            for tracker in unclosed():
                if tracker.beat() and self._tasks and not tracker.lock.locked():
                    self._tasks.start_soon(self._catch_up, tracker, set(tracker.span.writers))
            await anyio.sleep(BEAT_SECONDS)

    async def _sweep_after_removals(self) -> None:
        while True:
            await self._services.config_changed.next()
            await anyio.sleep(BEAT_SECONDS)
            await self._sweep()

    async def _sweep(self) -> None:
        if not self._folder.exists():
            return
        began = time.time()
        for file in await anyio.to_thread.run_sync(sweep.surplus, self._folder, self._archives.owners()):
            tracker = self._tracker(file.stem)
            async with tracker.lock:
                if file.stem not in self._archives.owners():
                    del self._trackers[file.stem]
                elif tracker.span.writers or tracker.looked_at > began:
                    continue
                await anyio.to_thread.run_sync(sweep.delete, file)

    async def _expire(self) -> None:
        keep = min(KEPT_DAYS * 86_400, self._services.config.home().keep_history or float("inf"))
        for file in list(self._folder.glob("*.db")):
            tracker = self._tracker(file.stem)
            with suppress(ClaiError):
                async with tracker.lock:
                    await tracker.in_thread(lambda archive: archive.prune(time.time() - keep))
