"""A feature's tasks that outlive whoever starts them."""

from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from typing import Any

import anyio
from anyio.abc import TaskGroup

from clai_tui.runtime.signal import Signal


class Spawner:
    def __init__(self) -> None:
        self._tasks: TaskGroup | None = None
        self._opened = Signal()

    @asynccontextmanager
    async def open(self) -> AsyncIterator[None]:
        try:
            async with anyio.create_task_group() as self._tasks:
                self._opened.fire()
                yield
        finally:
            self._tasks = None

    async def spawn(self, work: Callable[[], Coroutine[Any, Any, None]]) -> None:
        """Waits until it is open: a run may resume before the feature serves."""
        await self._opened.until(lambda: self._tasks)
        assert self._tasks
        self._tasks.start_soon(work)
