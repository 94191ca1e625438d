"""Drives the app by keys, and reads its screen."""

import asyncio
import time
from contextlib import asynccontextmanager

from textual import events

from clai_tui.ui.app import ClaiApp
from tests.support.home import PATIENCE


class Driver:
    def __init__(self, pilot):
        self.pilot = pilot
        self.app = pilot.app

    @property
    def text(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    async def press(self, *keys):
        """All at once, as a slow link delivers them."""
        for key in keys:
            named = {" ": "space", "?": "question_mark"}.get(key, key)
            self.app.post_message(events.Key(named, key if len(key) == 1 else None))
        await self.pilot.pause()
        await self.app.key_order.settled()

    async def until(self, check, what="the condition"):
        deadline = time.monotonic() + PATIENCE
        while not check():
            assert time.monotonic() < deadline, f"gave up waiting for {what}:\n{self.text}"
            await asyncio.sleep(0.02)

    async def sees(self, *texts):
        await self.until(lambda: all(text in self.text for text in texts), texts)

    async def loses(self, text):
        await self.until(lambda: text not in self.text, f"{text!r} to go")


@asynccontextmanager
async def drive(app, size=(120, 40)):
    async with app.run_test(size=size, notifications=True) as pilot:
        driver = Driver(pilot)
        await driver.until(lambda: app.link.fleet.status)
        await pilot.pause()
        yield driver


def open_ui(home, size=(120, 40)):
    return drive(ClaiApp(home.client), size)
