"""The UI's life as a process: its start, and its end with the terminal."""

import gc
import os
import select
import signal
import sys
import threading
import time
from importlib import import_module

from clai_tui.client.launch import connect
from clai_tui.config.models.ui import UiSettings
from clai_tui.config.paths import Paths

_CLEAN_UP_SECONDS = 10
_LONGEST_KEY_SEQUENCE = 4096


def run_ui(paths: Paths, banner: str | None = None) -> None:
    gc.disable()  # starting makes much, and drops little
    threading.Thread(target=_exit_with_terminal, daemon=True).start()
    importing = threading.Thread(target=import_module, args=["clai_tui.ui.app"], daemon=True)
    importing.start()  # while the runtime starts, if it must
    notices: list[str] = []
    client = connect(paths, notices.append)
    importing.join()

    from clai_tui.ui.app import ClaiApp
    from clai_tui.ui.link import ui_settings

    _tune_textual()
    app = ClaiApp(client, banner)
    app.start_with(ui_settings(client) or UiSettings())
    for notice in notices:
        app.call_later(app.link.tell, notice)
    app.call_later(app.set_timer, 1, _start_collecting)
    app.run(mouse=app.mouse_on)
    if app.return_code:
        raise SystemExit(app.return_code)


def _start_collecting() -> None:
    gc.freeze()  # what is there by now need not be searched
    gc.set_threshold(20_000, 3, 3)  # a frame makes thousands of short-lived strips
    gc.enable()


def _tune_textual() -> None:
    from textual import _xterm_parser, screen

    from clai_tui.ui.pasting import keep_pastes_whole

    # Under kitty's protocol an input method's phrase is one sequence, and Textual gives up after 32 bytes.
    _xterm_parser._MAX_SEQUENCE_SEARCH_THRESHOLD = _LONGEST_KEY_SEQUENCE
    keep_pastes_whole()
    # A key's repaint would wait for the next of 60 frames, behind the chat's. `Follower` paces streams.
    screen.UPDATE_PERIOD = 1 / 240  # type: ignore[misc]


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
