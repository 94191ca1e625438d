"""Keys typed ahead, as over a slow link, reach what the keys before them opened."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from textual import events
from textual.app import App
from textual.message_pump import MessagePump

_PATIENCE_SECONDS = 5
_POLL_SECONDS = 0.005


class KeyOrder:
    """Textual routes a key on arrival, before earlier ones moved the focus. This releases one at a time."""

    def __init__(self, app: App[Any]) -> None:
        self._app = app
        self._waiting: asyncio.Queue[events.Event] = asyncio.Queue()
        self._released: events.Event | None = None
        self._conditions: list[Callable[[], bool]] = []

    def hold_until(self, condition: Callable[[], bool]) -> None:
        """For work that is about to move the focus, but not within the handling of its key."""
        self._conditions.append(condition)

    def holds(self, event: events.Event) -> bool:
        if not isinstance(event, events.Key | events.Paste) or event.is_forwarded or event is self._released:
            return False
        self._waiting.put_nowait(event)
        return True

    async def release_forever(self) -> None:
        app = self._app
        while True:
            self._released = await self._waiting.get()
            await self._conditions_met()
            target = app.focused or app.screen
            app.post_message(self._released)
            for node in (app, app.screen, *target.ancestors_with_self, app):
                await _caught_up(node)
            await _caught_up(app.screen)
            await _caught_up(app)
            self._waiting.task_done()

    async def _conditions_met(self) -> None:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while self._conditions:
            condition = self._conditions.pop(0)
            while not condition() and time.monotonic() < deadline:
                await asyncio.sleep(_POLL_SECONDS)
            await _caught_up(self._app.screen)
            await _caught_up(self._app)

    async def settled(self) -> None:
        await self._waiting.join()


async def _caught_up(node: MessagePump) -> None:
    reached, deadline = asyncio.Event(), time.monotonic() + _PATIENCE_SECONDS
    asked = node.call_later(reached.set)
    while asked and not reached.is_set() and time.monotonic() < deadline:
        with suppress(TimeoutError):
            async with asyncio.timeout(10 * _POLL_SECONDS):
                await reached.wait()
        asked = node.is_attached  # a widget that closes drops its queue
