"""Uses the app at random: keys, clicks, pastes, resizes and restarts of the runtime."""

import asyncio
import copy
import random

from textual import events

from clai_tui.protocol import commands
from clai_tui.protocol.errors import UsageError
from clai_tui.ui.actions import BY_ID, keys_of
from clai_tui.ui.chat.slash import COMMANDS
from clai_tui.ui.settings import SECTIONS, WORKSPACE_SECTIONS

_PLACES = ["fleet", "chat", "drawer", "inbox", "schedules", "usage", "pipelines", "help", "palette"]
_MOVES = ["enter", "enter", "down", "down", "up", "left", "right", "tab", "escape", "end", "pagedown", "y"]
_TEXTS = [
    "web",
    "15m",
    "0",
    "-1",
    "1e999",
    "[b]x[/",
    "日本語 🎉",
    "a\nb",
    "\x1b[31m",
    "x" * 300,
    "@",
    "risky",
]
_SIZES = [(80, 24), (120, 40), (200, 60), (109, 30), (40, 12), (12, 4)]
_MAY_REACH_OUT = ("mcp_setup", "hosts", "transfers", "AddSkillSource", "UpdateSkill", "DiscoverProviders")


def kept_at_home(client):
    """The client, refusing whatever could point the runtime at a program or a host that is not the test's."""

    def call(command):
        name = f"{type(command).__module__}.{type(command).__name__}"
        edits_config = isinstance(command, commands.EditSettings) and command.file.kind == "config"
        if any(word in name for word in _MAY_REACH_OUT) or (
            edits_config
            and any(change.path[0] not in ("ui", "budget", "routes") for change in command.changes)
        ):
            raise UsageError("Not for monkeys.")
        return client.call(command)

    guarded = copy.copy(client)
    guarded.call = call
    return guarded


class Monkey:
    def __init__(self, ui, home, seed):
        self._ui, self._app, self._home = ui, ui.app, home
        self._chance = random.Random(seed)
        self.trail = []

    async def play(self, steps):
        acts = {self._bound_key: 40, self._move: 30, self._click: 12, self._write: 8, self._go: 6}
        acts |= {self._resize: 2, self._restart: 0.3}
        for act in self._chance.choices(list(acts), list(acts.values()), k=steps):
            if self._app._exception:
                return
            self.trail.append((type(self._app.screen).__name__, await act()))
            if self._chance.random() < 0.6:  # or else the next comes before this one is handled
                await asyncio.sleep(self._chance.choice((0.01, 0.05)))
                await self._ui.settled()

    def _press(self, key):
        self._app.post_message(events.Key(key, key if len(key) == 1 else None))
        return key

    async def _bound_key(self):
        ids = {active.binding.id for active in self._app.screen.active_bindings.values()}
        keys = [key for id in sorted(ids & BY_ID.keys()) for key in keys_of(id)[:1]]
        return self._press(self._chance.choice(keys or ["escape"]))

    async def _move(self):
        return self._press(self._chance.choice(_MOVES))

    async def _click(self):
        x, y = (self._chance.randrange(size) for size in self._app.size)
        click = (events.MouseDown, events.MouseUp)
        drag = (events.MouseDown, events.MouseMove, events.MouseUp)
        kinds = self._chance.choice(
            (click, click, click, drag, [events.MouseScrollUp], [events.MouseScrollDown])
        )
        for kind in kinds:
            if kind is events.MouseMove:
                x, y = (self._chance.randrange(size) for size in self._app.size)
            self._app.post_message(kind(None, x, y, 0, 0, 1, False, False, False))
        return kinds[0].__name__, x, y

    async def _write(self):
        text = self._chance.choice([*_TEXTS, *_TEXTS, *(f"/{name} " for name in COMMANDS)])
        self._app.post_message(events.Paste(text))
        self._press("enter")
        return text

    async def _go(self):
        link = self._app.link
        await self._ui.settled()
        link.go("fleet")
        if self._chance.random() < 0.4:
            link.go(
                "workspace_settings", None, place := self._chance.choice([*SECTIONS, *WORKSPACE_SECTIONS])
            )
        else:
            link.go(place := self._chance.choice(_PLACES))
        return "go", place

    async def _resize(self):
        await self._ui.pilot.resize_terminal(*(size := self._chance.choice(_SIZES)))
        return size

    async def _restart(self):
        await asyncio.to_thread(self._home.kill)
        await self.play(5)
        await asyncio.to_thread(self._home.start)
        return "restart"
