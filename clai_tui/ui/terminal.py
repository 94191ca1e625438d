"""What the UI asks of the terminal around it: the clipboard, the mouse, and room for an editor."""

import os
import signal
import subprocess
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory
from typing import Any

from textual.app import App, SuspendNotSupported

from clai_tui.protocol.errors import ClaiError, UsageError

_TMUX_SECONDS = 5


def fill_tmux_buffer(text: str) -> None:
    """By default tmux ignores a program's OSC 52. With `-w` it sends its own to the outer terminal."""
    if os.environ.get("TMUX"):
        with suppress(OSError, subprocess.TimeoutExpired):
            for options in (["-w"], []):  # `-w` came with tmux 3.2
                command = ["tmux", "load-buffer", *options, "-"]
                done = subprocess.run(
                    command, input=text.encode(), capture_output=True, timeout=_TMUX_SECONDS
                )
                if not done.returncode:
                    return


def save_text(folder: Path, text: str) -> str:
    """For a terminal that has no clipboard. Returns the path of a new file that only its owner can read."""
    try:
        with NamedTemporaryFile("wb", dir=folder, prefix="copied-", suffix=".txt", delete=False) as file:
            file.write(text.encode())
    except OSError as error:
        raise ClaiError(f"Cannot save in {folder}: {error.strerror}.") from error
    return file.name


def report_mouse(app: App[Any], on: bool) -> None:
    """Textual offers this choice only at its start."""
    driver: Any = app._driver
    if driver and not driver.is_headless:
        driver._mouse = True
        (driver._enable_mouse_support if on else driver._disable_mouse_support)()
        driver._mouse = on


def edit_text(app: App[Any], text: str) -> str:
    with TemporaryDirectory(prefix="clai-edit-") as folder:
        (file := Path(folder, "message.md")).write_text(text, encoding="utf-8")
        return edit_path(app, file)


def edit_path(app: App[Any], file: Path) -> str:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    # Through the shell, as git does: the variable may hold options. It must outlast a Ctrl-C too.
    command = ["/bin/sh", "-c", f'trap : INT QUIT; {editor} "$1"', "sh", str(file.absolute())]
    try:
        with app.suspend():
            code = run_in_front(command)
    except SuspendNotSupported:  # there is no terminal to give up
        code = run_in_front(command)
    if code in (126, 127):
        raise UsageError(f'Cannot run the editor "{editor}". Set $EDITOR.')
    if code:
        raise UsageError(f'"{editor}" ended with an error, so the edit is abandoned.')
    return file.read_text("utf-8-sig", "replace") if file.is_file() else ""


def run_in_front(command: list[str]) -> int:
    """Ctrl-C is the program's. Unlike an ignored signal, a handled one is not inherited."""
    before = {each: signal.signal(each, lambda *_: None) for each in (signal.SIGINT, signal.SIGQUIT)}
    try:
        return subprocess.run(command).returncode
    finally:
        for each, handler in before.items():
            signal.signal(each, handler)
