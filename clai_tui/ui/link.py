"""The widgets' way to the runtime."""

import asyncio
import getpass
import threading
import time
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Literal

import msgspec
from textual.app import App
from textual.dom import DOMNode
from textual.message_pump import MessagePump
from textual.signal import Signal
from textual.worker import get_current_worker

from clai_tui.client.connection import Client
from clai_tui.client.fleet_view import FleetView
from clai_tui.client.follower import Follower
from clai_tui.client.launch import Stopped, reconnect
from clai_tui.config.models.ui import UiSettings
from clai_tui.protocol.commands import Command, FollowFleet, GetSettings, SettingsFile, Subscription
from clai_tui.protocol.errors import ClaiError
from clai_tui.protocol.events import Alerted, Event, FleetSnapshot
from clai_tui.protocol.plain_text import count, one_line, printable
from clai_tui.ui.actions import key_for
from clai_tui.ui.key_order import KeyOrder
from clai_tui.ui.painting import SettlingScreen
from clai_tui.ui.wording import Clock

Pane = Literal["fleet", "chat", "drawer"]
Page = Literal["inbox", "schedules", "usage", "pipelines"]
Place = Pane | Page | Literal["settings", "workspace_settings", "help", "palette"]
_SECONDS_BETWEEN_REVIVALS = 10
NO_ALERTS = "no-alerts"
"""While the focus is inside a widget of this class, an alert rings but covers nothing."""


def ui_settings(client: Client) -> UiSettings | None:
    """None while config.toml cannot say."""
    try:
        config = client.call(GetSettings(SettingsFile("config"), as_written=True))
        return msgspec.convert((config or {}).get("ui", {}), UiSettings)
    except ClaiError, msgspec.ValidationError:
        return None


async def in_thread[R](work: Callable[[], R]) -> R:
    """Unlike `asyncio.to_thread`, quitting does not wait for it."""
    future: Future[R] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(future)


class Link:
    def __init__(self, app: App[Any], client: Client, clock: Clock) -> None:
        self.app = app
        self.client = client
        self.clock = clock
        self.key_order = KeyOrder(app)
        self.fleet = FleetView()
        self.ui = UiSettings()
        self.lost: ClaiError | None = None
        self.changed: Signal[None] = Signal(app, "fleet")
        self.restyled: Signal[None] = Signal(app, "theme")
        """The theme, the keys or the day changed: lines that a widget has cached must be drawn again."""
        self.on_ui: Callable[[], None] = lambda: None
        self.on_act: Callable[[], None] = lambda: None
        """Called when a person presses a key or a button."""
        self.calls_under_way = 0
        self._reading_ui = asyncio.Lock()
        self._next_revival = 0.0

    @property
    def person(self) -> str:
        try:
            return f"{getpass.getuser()} (ui)"
        except OSError:
            return "operator (ui)"

    async def call[R](self, command: Command[R], beside: str | None = None) -> R:
        """With `beside`, ask the machine that this workspace is on."""
        client = self.client.beside(beside) if beside else self.client
        self.calls_under_way += 1
        try:
            return await in_thread(partial(client.call, command))
        finally:
            self.calls_under_way -= 1

    async def ask_hosts[R](self, hosts: list[str], command: Command[R]) -> dict[str, R | ClaiError]:
        """All at once; each one's reply or refusal."""

        async def ask(host: str) -> R | ClaiError:
            try:
                return await self.call(command, beside=f"{host}/")
            except ClaiError as error:
                return error

        return dict(zip(hosts, await asyncio.gather(*map(ask, hosts)), strict=True))

    def attempt(self, work: Callable[[], Coroutine[Any, Any, object]], owner: DOMNode | None = None) -> None:
        """Do it in the background, for as long as `owner` lives, and show a refusal as a toast."""

        async def guarded() -> None:
            try:
                await work()
            except ClaiError as error:
                self.tell(str(error), failed=True)

        (owner or self.app).run_worker(guarded)  # type: ignore[arg-type]

    def attempt_then(self, work: Callable[[], Awaitable[object]], after: Callable[[], None]) -> None:
        """`after` runs however the work ends."""

        async def both() -> None:
            try:
                await work()
            finally:
                after()

        self.attempt(both)

    def send(self, command: Command[Any], done: str = "") -> None:
        async def work() -> None:
            await self.call(command)
            if done:
                self.tell(done)

        self.attempt(work)

    def tell(self, text: str, *, failed: bool = False) -> None:
        self.app.notify(one_line(text, 600), severity="error" if failed else "information", markup=False)

    def go(self, place: Place, workspace: str | None = None, section: str | None = None) -> None:
        """Show a place, for `workspace` or else the selected one. A pane closes the windows above it."""
        main: Any = self.app.screen_stack[0]
        main.call_later(main.go, place, workspace, section)
        self.hold_keys_for(main)

    def hold_keys_for(self, node: MessagePump) -> None:
        """Keys typed ahead wait for what `node` has been asked to do."""
        done = asyncio.Event()
        node.call_later(done.set)
        self.key_order.hold_until(done.is_set)

    def hold_keys(self) -> None:
        """The calling worker is about to open a window: keys typed ahead wait until it has, or has ended."""
        screen, worker = self.app.screen, get_current_worker()
        self.key_order.hold_until(lambda: self.app.screen is not screen or worker.is_finished)

    def hold_paint(self) -> None:
        """What is shown is about to be read anew: paint it once."""
        if isinstance(self.app.screen, SettlingScreen):
            self.app.screen.hold_paint()

    def close_windows(self) -> None:
        while len(self.app.screen_stack) > 1:
            self.app.screen.dismiss()

    async def read_ui(self) -> None:
        """Bring `ui` up to date. A broken config.toml leaves it as it was."""
        async with self._reading_ui:
            ui = await in_thread(partial(ui_settings, self.client))
        if ui and ui != self.ui:
            self.ui = ui
            self.on_ui()
            self.changed.publish(None)

    def copy(self, text: str) -> None:
        """No terminal confirms it, hence "sent". Control characters go: it may be pasted in a shell."""
        from clai_tui.ui.terminal import fill_tmux_buffer

        App.copy_to_clipboard(self.app, text := printable(text))
        self.attempt(partial(in_thread, partial(fill_tmux_buffer, text)))
        save = key_for("Anywhere", "app.save_copied")
        self.tell(f"Sent {count(len(text), 'character')} to the clipboard. {save} saves to a file.")

    async def edit(self, what: str | Path) -> str:
        """Suspend the UI for $EDITOR, on a text or a local file. Returns the text, or raises `ClaiError`."""
        from clai_tui.ui.terminal import edit_path, edit_text

        return edit_path(self.app, what) if isinstance(what, Path) else edit_text(self.app, what)

    def follow(
        self,
        subscription: Subscription,
        on_batch: Callable[[list[Event]], None],
        on_lost: Callable[[ClaiError], None] = lambda _: None,
    ) -> Follower:
        return Follower(self.client, subscription, self.app.call_later, on_batch, on_lost)

    def follow_fleet(self) -> Follower:
        return self.follow(FollowFleet(), self._fold, self._lose)

    @property
    def _config_revision(self) -> int | None:
        return self.fleet.status.config_revision if self.fleet.status else None

    def _fold(self, batch: list[Event]) -> None:
        if self.lost:
            self.lost = None
            self.tell("Reconnected to the runtime.")
        revision = self._config_revision
        for event in batch:
            self.fleet.apply(event)
        if revision != self._config_revision or any(isinstance(event, FleetSnapshot) for event in batch):
            self.attempt(self.read_ui)
        if alerts := [event for event in batch if isinstance(event, Alerted)]:
            self.app.bell()
            focus = self.app.focused or self.app.screen
            if not any(node.has_class(NO_ALERTS) for node in focus.ancestors_with_self):
                self.app.notify(one_line(alerts[-1].title), severity="warning", markup=False)
        self.changed.publish(None)

    def _lose(self, error: ClaiError) -> None:
        if not self.lost:
            self.lost = error
            self.changed.publish(None)
            self.attempt(self._revive)

    async def _revive(self) -> None:
        """Start a runtime that crashed, but not one that was stopped, nor one that keeps crashing."""
        if time.monotonic() >= self._next_revival:
            with suppress(Stopped):
                await in_thread(partial(reconnect, self.client.paths, lambda _: None, grace=0))
                self._next_revival = time.monotonic() + _SECONDS_BETWEEN_REVIVALS
