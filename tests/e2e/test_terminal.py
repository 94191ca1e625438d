"""The UI in a real terminal: its bytes, and the ends of the terminal and of the runtime."""

import os
import pty
import re
import select
import subprocess
import sys

import pytest

from tests.support.home import CLAI, PATIENCE, until
from tests.support.model import call
from tests.support.tmux import Terminal

KITTY_ON = re.compile(rb"\x1b\[>\d+u")


@pytest.fixture
def raw(home, request):
    """The UI on a terminal that is not its controlling one, so closing it sends no SIGHUP."""
    home.workspace()
    home.start()
    ours, theirs = pty.openpty()
    env = {
        **home.env,
        "TERM": "xterm-256color",
        "COLUMNS": "120",
        "LINES": "40",
        **getattr(request, "param", {}),
    }
    ui = subprocess.Popen([CLAI], env=env, stdin=theirs, stdout=theirs, stderr=theirs, start_new_session=True)
    os.close(theirs)
    with os.fdopen(ours, "r+b", buffering=0) as terminal:
        yield ui, terminal
        ui.kill()
    ui.wait()


def read_until(terminal, text):
    written = b""
    while text not in written:
        assert select.select([terminal], [], [], PATIENCE)[0], written
        written += terminal.read(1 << 16)
    return written


def test_a_dead_terminal_ends_the_ui_and_not_the_run_it_started(home, model, raw):
    ui, terminal = raw
    model.reply(model.hang("Half way"))
    assert KITTY_ON.search(read_until(terminal, b"Nothing has run here"))
    terminal.write(b"\rgo\r")
    read_until(terminal, b"Half way")
    [run] = until(lambda: home.card().active_runs, "the run")
    terminal.close()
    ui.wait(PATIENCE)
    model.released.set()
    home.clai("wait", run)
    assert home.card().recent == ("ok",)


@pytest.mark.parametrize("raw", [{"TEXTUAL_DISABLE_KITTY_KEY": "1", "NO_COLOR": "1"}], indirect=True)
def test_the_environment_switches_off_kittys_protocol_and_colours(raw):
    written = read_until(raw[1], b"Nothing has run here")
    assert not KITTY_ON.search(written)
    codes = {code for style in re.findall(rb"\x1b\[([\d;]+)m", written) for code in style.split(b";")}
    assert {int(code) for code in codes} <= {*range(10), 39, 49}


def test_outside_escapes_never_reach_the_terminal_an_alert_rings_it_and_then_it_is_silent(home, model, raw):
    _, terminal = raw
    read_until(terminal, b"Nothing has run here")
    escapes = "\x1b]52;c;aGk=\x07 \x1b]0;title\x07 \x1b[3J \x9b3J [x](http://a.example) &#x202e;"
    model.reply(call("report", status="alert", summary=f"Disk full {escapes}"), f"{escapes} Finis")
    home.run(escapes, unattended=True)
    written = read_until(terminal, b"Finis")
    if b"\x07" not in written:
        written += read_until(terminal, b"\x07")
    for forbidden in ("\x1b]52", "\x1b]0;title", "\x1b]8", "\x1b[3J", "\x9b", "\u202e"):
        assert forbidden.encode() not in written
    terminal.write(b"\r")  # a cursor must not blink either

    def silent():
        return not (select.select([terminal], [], [], 2.5)[0] and terminal.read(1 << 16))

    until(silent, "the screen to fall silent")


def test_a_crashed_runtime_is_started_again_but_a_stopped_one_only_on_request(home):
    home.workspace()
    home.start()
    with Terminal(home) as terminal:
        terminal.sees("Nothing has run here")
        home.kill()
        terminal.sees("Reconnected")
        home.clai("stop")
        terminal.sees("The runtime is not running")
        terminal.press("Enter")
        terminal.fill("kept for later")
        terminal.sees("│ kept for later", "▌ The runtime is not running.")
        assert not home.pid
        terminal.press("BTab", "S")
        terminal.loses("Waiting to reconnect")
        terminal.press("Enter", "Enter")
        terminal.sees("┃ kept for later", "✓ ok")


def test_a_paste_keeps_its_lines_and_is_not_sent(home, model):
    home.workspace()
    with Terminal(home, size=(80, 24)) as terminal:
        terminal.sees("work")
        terminal.type("\r\x1b[200~one\rtwo\r\nthree\n\x1b[201~four\nfive\\\rsix\r")
        terminal.sees("✓ ok")
    assert [
        prompt.texts("user")[-1].endswith("one\ntwo\nthree\nfour\nfive\nsix") for prompt in model.prompts
    ] == [True]


def test_the_fleet_is_drawn_without_the_drawer_the_forms_or_the_server_side():
    code = "import sys, clai_tui.ui.app; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    heavy = ("clai_tui.ui.drawer.drawer", "clai_tui.ui.settings.form", "rich.markdown")
    heavy += ("clai_tui.runtime", "croniter")
    assert [module for module in loaded.split() if module.startswith(heavy)] == []


def test_ctrl_c_in_the_editor_ends_the_edit_and_not_the_ui(home):
    home.workspace()
    home.env["EDITOR"] = "sh -c 'echo Editing; exec cat'"
    with Terminal(home.start()) as terminal:
        terminal.sees("Nothing has run here")
        terminal.press("Enter", "half written", "C-g")
        terminal.sees("Editing")
        terminal.press("C-c")
        terminal.sees("the edit is abandoned", "half written")
