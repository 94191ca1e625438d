"""Reads a page again when it may have changed, and leaves the runtime most of its time."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

_SHORTEST_REST = 0.5
_RESTS_PER_READ = 10
_IDLE_SECONDS = 30
"""An edit by hand, such as of a schedule's prompt, may change no card."""


class Refresher:
    def __init__(self, load: Callable[[], Awaitable[None]], live: Callable[[], bool]) -> None:
        self._load = load
        self._live = live
        self._stale, self._urgent = asyncio.Event(), asyncio.Event()

    def soon(self) -> None:
        self._stale.set()

    def now(self) -> None:
        """A person waits for it."""
        self._stale.set()
        self._urgent.set()

    async def run(self) -> None:
        while True:
            await _wait(self._stale, _IDLE_SECONDS)
            self._stale.clear()
            self._urgent.clear()
            started = time.monotonic()
            await self._load()
            await _wait(self._urgent, max(_SHORTEST_REST, _RESTS_PER_READ * (time.monotonic() - started)))
            if self._live():
                self.soon()


async def _wait(event: asyncio.Event, seconds: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
