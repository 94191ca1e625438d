"""Drives the app by keys, and reads its screen."""

import asyncio
import copy
import time
from contextlib import asynccontextmanager

import msgspec
from rich.cells import cell_len
from textual import events
from textual._context import visible_screen_stack
from textual.keys import _character_to_key

from clai_tui.config.models.ui import UiSettings
from clai_tui.protocol.commands import GetSettings
from clai_tui.ui.app import ClaiApp
from tests.support.home import PATIENCE


class Driver:
    def __init__(self, pilot):
        self.pilot = pilot
        self.app = pilot.app

    @property
    def text(self):
        visible_screen_stack.set(self.app._background_screens)  # or a dialog keeps an empty ground
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    async def press(self, *keys):
        """All at once, as a slow link delivers them."""
        for key in keys:
            named = _character_to_key(key) if len(key) == 1 else key
            self.app.post_message(events.Key(named, key if len(key) == 1 else None))
        await self.pilot.pause()
        await self.settled()

    async def settled(self):
        """Every key is handled."""
        handled = asyncio.create_task(self.app.key_order.settled())
        try:
            await asyncio.wait([handled], timeout=1)
            await self.until(handled.done, "the keys to be handled")
        finally:
            handled.cancel()

    async def click(self, text):
        """On the last place where it shows."""
        await self.sees(text)
        y, line = [(y, line) for y, line in enumerate(self.text.splitlines()) if text in line][-1]
        await self.pilot.click(offset=(cell_len(line[: line.rindex(text)]), y))

    async def until(self, check, what="the condition"):
        deadline = time.monotonic() + PATIENCE
        while not check():
            if self.app._exception:
                raise self.app._exception
            assert time.monotonic() < deadline, f"gave up waiting for {what}:\n{self.text}"
            await asyncio.sleep(0.02)

    async def sees(self, *texts):
        await self.until(lambda: all(text in self.text for text in texts), texts)

    async def loses(self, text):
        await self.until(lambda: text not in self.text, f"{text!r} to go")


def wear(app, **ui):
    """The app, not yet running, as if `[ui]` held these keys: `wear(app, theme="light", ascii=True)`."""
    call = app.link.client.call

    def call_with_ui(command):
        reply = call(command)
        if isinstance(command, GetSettings) and command.file.kind == "config":
            return {**(reply or {}), "ui": {**(reply or {}).get("ui", {}), **ui}}
        return reply

    app.link.client = copy.copy(app.link.client)
    app.link.client.call = call_with_ui
    app.start_with(msgspec.convert(ui, UiSettings))
    return app


@asynccontextmanager
async def drive(app, size=(120, 40)):
    """Tasks start eagerly, as `App.run` has them do and `run_test` does not."""
    loop = asyncio.get_running_loop()
    loop.set_task_factory(asyncio.eager_task_factory)
    try:
        async with app.run_test(size=size, notifications=True) as pilot:
            driver = Driver(pilot)
            await driver.until(lambda: app.link.fleet.status)
            await pilot.pause()
            yield driver
            # A real exit stops input and work before it takes the screens apart; `run_test` does not.
            app.exit()
            await driver.until(lambda: not app.is_running, "the app to end")
    finally:
        loop.set_task_factory(None)


def open_ui(home, size=(120, 40)):
    return drive(ClaiApp(home.client), size)
