"""When the embedding worker runs, and what it is asked."""

import math
import os
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Protocol

import anyio
from anyio.abc import TaskGroup
from anyio.to_thread import run_sync

from clai_tui.config.models.embeddings import EmbeddingSettings
from clai_tui.config.models.home import HomeSettings
from clai_tui.config.models.provider import ProviderSettings
from clai_tui.memory.onnx_support import onnx_problem
from clai_tui.memory.ranking import Similar
from clai_tui.memory.reading import backlog
from clai_tui.memory.records import Remote, Status
from clai_tui.memory.shelf import Shelf
from clai_tui.memory.worker.link import Worker, WorkerFailed
from clai_tui.memory.worker.messages import Embed, Find, Load
from clai_tui.sandbox.sandbox import Sandbox

IDLE_SECONDS = 120.0
TICK_SECONDS = 15.0
_BETWEEN_LOADS = 600.0
"""New notes wait this long for their vectors, unless the model is loaded anyway."""
_LONGEST_RETRY = 3600.0
_LOCAL_ANSWER, _REMOTE_ANSWER = 0.5, 2.0
_Choice = tuple[EmbeddingSettings, ProviderSettings | None]


class Provider(Protocol):
    """The server of a `provider:model`, and its bill."""

    def remote(self, name: str, settings: ProviderSettings) -> Remote: ...

    def may_spend(self, workspace: str) -> bool: ...

    def spent(self, workspace: str, tokens: int) -> None: ...


class Embeddings:
    def __init__(
        self,
        settings: Callable[[], HomeSettings],
        busy: Callable[[], bool],
        provider: Provider,
        sandbox: Sandbox,
        place: Path,
        shelves: Mapping[str, Shelf],
    ) -> None:
        self._settings, self._busy, self._provider, self._shelves = settings, busy, provider, shelves
        self._sandbox, self._place = sandbox, place
        self._unaffordable: set[str] = set()
        self._tasks: TaskGroup | None = None
        self._worker: Worker | None = None
        self._chosen: _Choice | None = None
        self._problem: str | None = None
        self._failures = 0
        self._retry_at = self._next_load = 0.0
        self._used_at = -math.inf
        """By a person or a run. A worker that only caught up exits at once."""
        self._files: tuple[str, str] | None = None
        """The local model's, once they were found, which takes a process of its own."""
        self._progress: dict[Shelf, tuple[int, int]] = {}

    async def serve(self) -> None:
        try:
            async with anyio.create_task_group() as self._tasks:
                while True:
                    await anyio.sleep(TICK_SECONDS)
                    await self._backfill()
                    if (
                        self._worker
                        and self._worker.is_idle
                        and time.monotonic() - self._used_at > IDLE_SECONDS
                    ):
                        self._stop()
        finally:
            self._tasks = self._worker = None

    def status(self) -> Status:
        model = self._settings().memory.embeddings.model
        if not self._choice():
            return Status("unavailable" if (lack := self.lack()) else "off", model, problem=lack)
        if (worker := self._worker) and not worker.is_ready:
            return (
                Status("downloading", model, *worker.download)
                if worker.download
                else Status("loading", model)
            )
        if self._progress:
            return Status("embedding", model, *next(iter(self._progress.values())))
        if self._problem:
            return Status("unavailable", model, problem=self._problem)
        if capped := sorted(self._unaffordable & self._shelves.keys()):
            return Status("unavailable", model, problem=f"the day's budget of {', '.join(capped)} is spent")
        return Status("ready" if worker else "idle", model)

    def lack(self) -> str | None:
        """What the installation lacks for the model that is asked for. Trying again would not help."""
        home = self._settings()
        wanted = home.memory.embeddings
        return onnx_problem() if home.enabled and wanted.enabled and not wanted.served else None

    async def similar(
        self, payer: str, shelves: Mapping[str, Shelf], query: str, patience: float
    ) -> dict[str, Similar]:
        """Nothing, at once, without a loaded model. It is then loaded for the next time."""
        if not (choice := self._choice()) or time.monotonic() < self._retry_at or not self._affords(payer):
            return {}
        if all(shelf.vectors_in != choice[0].space for shelf in shelves.values()):
            return {}
        self._used_at = time.monotonic()
        if not (worker := self._start()) or not (worker.is_ready or patience):
            return {}
        with anyio.move_on_after(patience + (_REMOTE_ANSWER if choice[1] else _LOCAL_ANSWER)):
            try:
                if not worker.is_ready and worker.download:
                    return {}
                files = {name: str(shelf.file) for name, shelf in shelves.items()}
                answer = await worker.ask(Find(query, files), payer)
            except WorkerFailed as error:
                self._fail(worker, error)
                return {}
            for name in answer.damaged:
                shelves[name].damaged = True
            return answer.similar
        return {}

    async def complete(self, workspace: str, shelf: Shelf, *, yielding: bool = False) -> None:
        """Give every passage its vector, if a model can be had."""
        if not (choice := self._choice()):
            return
        has_vectors, lacks_some = await run_sync(backlog, shelf, choice[0].space)
        if has_vectors:
            shelf.vectors_in = choice[0].space
        if not lacks_some and (yielding or not has_vectors):
            shelf.embedded_as = choice[0].space
            return
        if not self._affords(workspace) or not (worker := self._start()):
            return
        done = 0
        try:
            while self._worker is worker and self._choice() and self._affords(workspace):
                # Runs come first, but a machine that is never idle must get there too.
                is_busy = yielding and self._busy()
                shelf.embedded_as = choice[0].space
                answer = await worker.ask(Embed(str(shelf.file), 4 if is_busy else 32), workspace)
                if not yielding:
                    self._used_at = time.monotonic()
                self._problem, self._failures, self._retry_at = None, 0, 0
                shelf.damaged |= bool(answer.damaged)
                if answer.embedded:
                    shelf.vectors_in = choice[0].space
                if not answer.left:
                    return
                shelf.embedded_as = None
                done += answer.embedded
                self._progress[shelf] = done, done + answer.left
                await anyio.sleep(1 if is_busy else 0)
        except WorkerFailed as error:
            shelf.embedded_as = None
            self._fail(worker, error)
        finally:
            self._progress.pop(shelf, None)

    async def _backfill(self) -> None:
        self._unaffordable = {name for name in self._unaffordable if not self._provider.may_spend(name)}
        if not (choice := self._choice()):
            return
        for workspace, shelf in list(self._shelves.items()):
            if shelf.notes and shelf.embedded_as != choice[0].space and shelf not in self._progress:
                if not self._may_backfill():
                    return
                await self.complete(workspace, shelf, yielding=True)

    def _may_backfill(self) -> bool:
        """Loading a model beside runs costs them time and memory, so it waits longer for a pause."""
        load_at = self._next_load + _BETWEEN_LOADS * self._busy()
        return time.monotonic() >= max(self._retry_at, 0 if self._worker else load_at)

    def _affords(self, workspace: str) -> bool:
        may_spend = self._provider.may_spend(workspace)
        (self._unaffordable.discard if may_spend else self._unaffordable.add)(workspace)
        return may_spend

    def _choice(self) -> _Choice | None:
        """What the settings ask for now. A worker that was started for something else is stopped."""
        home = self._settings()
        wanted, choice = home.memory.embeddings, None
        if home.enabled and wanted.enabled and (wanted.served or not onnx_problem()):
            choice = wanted, home.providers.get(served.provider) if (served := wanted.served) else None
        if choice != self._chosen:
            self._stop()
            self._chosen, self._problem, self._failures, self._files = choice, None, 0, None
            self._retry_at, self._next_load = 0, time.monotonic()
        return choice

    def _start(self) -> Worker | None:
        if self._worker and self._worker.is_outdated:
            self._stop()
        if not self._worker and self._tasks and (choice := self._choice()):
            self._worker = Worker(self._sandbox, self._place, self._provider.spent)
            self._next_load = time.monotonic() + _BETWEEN_LOADS
            self._tasks.start_soon(self._run, self._worker, choice)
        return self._worker

    async def _run(self, worker: Worker, choice: _Choice) -> None:
        settings, provider = choice

        def order() -> Load:
            if not (served := settings.served):
                files = self._files
                return Load(settings, files=files if files and all(map(os.path.exists, files)) else None)
            if not provider:
                raise WorkerFailed(f'there is no provider "{served.provider}" in config.toml')
            return Load(settings, self._provider.remote(served.provider, provider))

        await worker.run(order)
        self._fail(worker, WorkerFailed(worker.failure))

    def _fail(self, worker: Worker, error: WorkerFailed) -> None:
        if worker is self._worker:
            self._stop()
            self._problem, self._failures, self._files = str(error), min(self._failures + 1, 10), None
            self._retry_at = time.monotonic() + min(15 * 2**self._failures, _LONGEST_RETRY)

    def _stop(self) -> None:
        if worker := self._worker:
            self._worker, self._files = None, worker.files
            worker.stop()
