"""The application: its theme, its link to the runtime, and its life in a terminal."""

import os
import select
import signal
import sys
import threading
import time

from textual import events
from textual.app import App
from textual.screen import Screen

from clai_tui.client.connection import Client
from clai_tui.client.launch import connect
from clai_tui.config.paths import Paths
from clai_tui.ui.key_order import KeyOrder
from clai_tui.ui.link import Link
from clai_tui.ui.look import THEME, roles
from clai_tui.ui.main_screen import MainScreen
from clai_tui.ui.wording import Clock

_CLEAN_UP_SECONDS = 10


class ClaiApp(App[None]):
    TITLE = "clai"
    ENABLE_COMMAND_PALETTE = False
    CSS = """
    * { scrollbar-size-vertical: 1; scrollbar-background: $background; scrollbar-color: $panel; }
    ToastRack { dock: top; align: right top; margin: 2 0 0 0; }
    Toast { width: 50; max-width: 90%; padding: 0 1; background: $panel; }
    """

    def __init__(self, client: Client, banner: str | None = None, clock: Clock | None = None) -> None:
        super().__init__()
        self.link = Link(self, client, clock or Clock())
        self.key_order = KeyOrder(self)
        self._banner = banner
        self.animation_level = "none"
        self.register_theme(THEME)
        self.theme = THEME.name
        self.console.push_theme(roles(THEME))

    def get_default_screen(self) -> Screen[None]:
        return MainScreen(self.link, self._banner)

    def on_mount(self) -> None:
        self._follower = self.link.follow_fleet()
        self.run_worker(self.key_order.release_forever())

    def on_unmount(self) -> None:
        self._follower.close()

    async def on_event(self, event: events.Event) -> None:
        if not self.key_order.holds(event):
            await super().on_event(event)

    def action_help(self) -> None:
        from clai_tui.ui.help import HelpScreen

        if not isinstance(self.screen, HelpScreen):
            ids = (active.binding.id for active in self.screen.active_bindings.values())
            self.push_screen(HelpScreen(id.partition(".")[0] for id in ids if id))


def run_ui(paths: Paths, banner: str | None = None) -> None:
    threading.Thread(target=_exit_with_terminal, daemon=True).start()
    notices: list[str] = []
    app = ClaiApp(connect(paths, notices.append), banner)
    for notice in notices:
        app.call_later(app.link.tell, notice)
    app.run()
    if app.return_code:
        raise SystemExit(app.return_code)


def _exit_with_terminal() -> None:
    """A terminal can vanish without a SIGHUP, and Textual would then spin on it, or block writing to it."""
    hangup = select.poll()
    hangup.register(sys.stdin, select.POLLHUP)
    hangup.poll()
    for stream in (0, 1, 2):
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    os.kill(os.getpid(), signal.SIGHUP)  # lets a caller that handles it clean up
    time.sleep(_CLEAN_UP_SECONDS)
    os._exit(1)
