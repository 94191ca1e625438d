"""A clock that only the test moves, and the real runtime on it, in this process."""

import os
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta
from unittest import mock

import anyio

from clai_tui.protocol.events import Alerted
from clai_tui.runtime.clock import Clock
from clai_tui.runtime.runtime import Runtime
from tests.support.home import PATIENCE

START = datetime(2027, 3, 1, 8, 0, tzinfo=UTC)


class FakeClock(Clock):
    def __init__(self, start=START):
        self._wall = start
        self._elapsed = 0.0
        self._sleepers = {}

    def now(self):
        return self._wall

    def monotonic(self):
        return self._elapsed

    async def sleep(self, seconds):
        if seconds <= 0:
            return await anyio.sleep(0)
        woken = anyio.Event()
        self._sleepers[woken] = self._elapsed + seconds
        try:
            return await woken.wait()
        finally:
            del self._sleepers[woken]

    def step(self, seconds):
        """Move the wall clock alone, as a suspend or a correction does."""
        self._wall += timedelta(seconds=seconds)

    async def advance(self, seconds):
        """Let time pass in one leap, and let those who slept through it run."""
        await breathe()
        self.step(seconds)
        self._elapsed += seconds
        for woken, due in self._sleepers.items():
            if due <= self._elapsed:
                woken.set()
        await breathe()


async def breathe():
    for _ in range(10):
        await anyio.sleep(0)


async def eventually(check):
    """Wait in real time until `check` returns something true, and return that."""
    with anyio.fail_after(PATIENCE):
        while not (value := check()):
            await anyio.sleep(0.002)
    return value


class Live:
    """A runtime that is being served."""

    def __init__(self, home, clock):
        self.home = home
        self.clock = clock
        self.runtime = Runtime(home.paths, clock)
        self.scheduler = self.runtime.scheduler
        self.store = self.runtime.store
        self.alerts = []
        self.runtime.journal.listeners.append(lambda e: isinstance(e, Alerted) and self.alerts.append(e))

    def runs(self, schedule=None, workspace="work"):
        """Oldest first."""
        return self.store.runs.newest(workspace, schedule, False, 1_000_000)[::-1]

    def history(self, schedule=None, workspace="work"):
        return [(run.status, run.count) for run in self.runs(schedule, workspace)]

    def info(self, schedule, workspace="work"):
        return next(info for info in self.scheduler.infos(workspace) if info.name == schedule)

    async def settle(self):
        """Wait until no run is left, those that others trigger included."""
        await breathe()
        while self.store.runs.unfinished():
            await eventually(lambda: not self.store.runs.unfinished())
            await breathe()

    async def live(self, seconds, times=1):
        """Let that much time pass, that many times, with every run finishing in between."""
        for _ in range(times):
            await self.clock.advance(seconds)
            await self.settle()

    async def fire(self, schedule, workspace="work"):
        run = self.scheduler.fire(workspace, schedule)
        await self.settle()
        return self.store.runs.get(run.id)

    async def write(self, toml, workspace="work"):
        """Edit a workspace by hand."""
        self.home.workspace(workspace, toml)
        self.runtime.config.refresh()
        await breathe()


@asynccontextmanager
async def serving(home, clock):
    with mock.patch.dict(os.environ, home.env, clear=True):
        live = Live(home, clock)
        try:
            async with anyio.create_task_group() as tasks:
                await tasks.start(live.runtime.serve)
                await breathe()
                yield live
                tasks.cancel_scope.cancel()
        finally:
            live.store.close()
