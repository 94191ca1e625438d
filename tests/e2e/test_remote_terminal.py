"""The UI as it is used over SSH and in tmux."""

import base64
import os
import re
import signal
import stat

from tests.support.home import until
from tests.support.model import Raw, bash, chunk
from tests.support.tmux import Terminal


def test_two_uis_agree_on_requests_and_settings_and_lose_nothing_in_a_restart(home, model):
    home.workspace()
    model.reply(bash("rm -f old"), "Made it.")
    home.start()
    with Terminal(home) as one, Terminal(home) as two:
        one.sees("Message the agent")
        one.press("Enter")
        one.fill("make a file")
        two.sees("make a file", "1 in inbox")
        one.type("half a thought")
        one.sees("half a thought", "1 in inbox")
        two.press("?")
        two.sees("Card above")

        home.clai("stop")
        one.sees("The runtime is not running")
        two.sees("reconnecting")
        home.start()
        two.loses("reconnecting")
        two.press("q")
        home.decide(home.request())
        for terminal in (one, two):
            terminal.sees("Made it.")
            terminal.loses("in inbox")
        one.sees("half a thought")

        two.type(":theme light\r")
        for terminal in (one, two):
            until(
                lambda t=terminal: "38;2;208;214;240" not in t.tmux("capture-pane", "-pe"), "the light theme"
            )
        home.configure(tables='[ui]\nascii = true\n[ui.keys.main_screen]\ninbox = "B"')
        two.sees("B inbox")
        for terminal in (one, two):
            until(lambda t=terminal: t.text.isascii(), "ASCII")


def test_a_fast_stream_is_drawn_in_few_bytes_and_an_idle_screen_in_none(home, model):
    words, log = 600, home.root / "written"

    def stream():
        for number in range(words):
            model.released.wait(1 / 200)
            yield chunk({"content": f"word{number}" + (" " if (number + 1) % 40 else "\n\n")})
        yield chunk({}, "stop") + b"data: [DONE]\n\n"

    home.workspace()
    model.reply(lambda prompt: Raw(stream()))
    with Terminal(home) as terminal:
        terminal.sees("Message the agent")
        terminal.record(log)
        home.run()
        terminal.sees(f"word{words - 1}")

        def silent():
            before = log.stat().st_size
            model.released.wait(2)
            return log.stat().st_size == before

        until(silent, "the screen to fall silent")
    written = log.read_bytes()
    assert b"\x1b[2J" not in written
    assert len(written) < words * 1000


def test_a_copy_goes_by_osc_52_to_tmux_and_to_a_file_and_the_mouse_can_be_switched_off(home):
    text, log = "naïve 日本語", home.root / "written"
    home.workspace()
    with Terminal(home) as terminal:
        terminal.tmux("set", "-g", "allow-passthrough", "off", check=False)
        terminal.sees("Message the agent")
        terminal.record(log)
        terminal.type(f"\r{text}")
        terminal.sees(text)
        terminal.press("S-Home", "C-c")
        terminal.sees("Sent 9 characters")
        until(lambda: terminal.tmux("show-buffer", check=False) == text, "tmux's buffer")
        until(lambda: b"\x1b]52;c;" + base64.b64encode(text.encode()) in log.read_bytes(), "OSC 52")

        terminal.press("F7")
        terminal.sees("Saved as")
        [saved] = home.paths.state.glob("copied-*.txt")
        assert (saved.read_text(), stat.S_IMODE(saved.stat().st_mode)) == (text, 0o600)

        for flag in "101":
            until(
                lambda f=flag: terminal.tmux("display", "-p", "#{mouse_any_flag}").strip() == f, "the mouse"
            )
            terminal.press("F8")
        terminal.sees("mouse off (f8)")


def test_an_input_methods_phrase_arrives_whole(home):
    def kitty(text):
        return f"\x1b[32;;{':'.join(str(ord(character)) for character in text)}u"

    home.workspace()
    with Terminal(home) as terminal:
        terminal.sees("Message the agent")
        terminal.type("\r" + kitty("你好") + kitty("请把今天的错误日志总结一下"))
        terminal.sees("你好请把今天的错误日志总结一下")


def test_the_short_status_is_one_line_and_neither_starts_the_runtime_nor_waits_for_a_stuck_one(home, model):
    def short(code=0):
        return home.clai("status", "--short", code=code).stdout

    home.workspace()
    assert short(code=1) == "clai: stopped\n"
    assert not home.pid
    home.start()
    assert short() == "clai: idle\n"
    model.reply(bash("rm -f old"))
    home.begin()
    home.request()
    assert re.fullmatch(r"clai: 1 waiting, 1 flagged(, \$[\d.]+)?\n", short())
    os.kill(pid := home.pid, signal.SIGSTOP)
    try:
        assert short(code=1) == "clai: no answer\n"
    finally:
        os.kill(pid, signal.SIGCONT)
