"""A wake-up call between tasks."""

from collections.abc import Callable

import anyio

from clai_tui.runtime.clock import Clock


class Signal:
    def __init__(self) -> None:
        self._event: anyio.Event | None = None

    def fire(self) -> None:
        if self._event:
            self._event.set()
            self._event = None

    async def next(self) -> None:
        await self._next_event().wait()

    async def next_within(self, seconds: float, clock: Clock) -> None:
        """Return at the next call, or after so long."""
        event = self._next_event()
        async with anyio.create_task_group() as race:

            async def time_out() -> None:
                await clock.sleep(seconds)
                race.cancel_scope.cancel()

            race.start_soon(time_out)
            await event.wait()
            race.cancel_scope.cancel()

    async def until(self, condition: Callable[[], object]) -> None:
        while not condition():
            await self.next()

    def _next_event(self) -> anyio.Event:
        self._event = self._event or anyio.Event()
        return self._event
