"""The Fleet on a terminal: how soon it answers a key under load, how soon it opens, and its memory."""

import fcntl
import os
import pty
import random
import select
import struct
import subprocess
import termios
import time
from contextlib import contextmanager
from statistics import median, quantiles

import psutil

from benchmarks.rig import CLAI, PATIENCE, Failed, megabytes, rig, settle, until
from benchmarks.streams import start_streams
from clai_tui.protocol import commands

DOWN, UP = b"\x1b[B", b"\x1b[A"
QUIET_SECONDS = 0.2
SCHEDULED = '[schedules.nightly]\ncron = "0 3 1 1 *"\nprompt = "Look around."\n'


class Screen:
    """A bare pty: polling tmux would take longer than what is measured."""

    def __init__(self, terminal, process):
        self._terminal = terminal
        self.process = psutil.Process(process.pid)

    def wait_for(self, *texts):
        """Until the UI has written these, in this order."""
        written, deadline = b"", time.monotonic() + PATIENCE
        for text in filter(None, texts):
            while text.encode() not in written:
                if not select.select([self._terminal], [], [], max(deadline - time.monotonic(), 0))[0]:
                    raise Failed(f"gave up waiting for {text!r} on the screen")
                written += os.read(self._terminal, 1 << 16)
            written = written.partition(text.encode())[2]

    def watch(self, seconds):
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            if select.select([self._terminal], [], [], left)[0]:
                os.read(self._terminal, 1 << 16)

    def answer_ms(self, key, *texts):
        started = time.monotonic()
        os.write(self._terminal, key)
        self.wait_for(*texts)
        return (time.monotonic() - started) * 1000

    def last_paint_ms(self, keys, text=""):
        """Until the text has come and nothing more follows."""
        started = time.monotonic()
        self.answer_ms(keys, text)
        painted = time.monotonic()
        while select.select([self._terminal], [], [], QUIET_SECONDS)[0]:
            os.read(self._terminal, 1 << 16)
            painted = time.monotonic()
        return (painted - started) * 1000


@contextmanager
def screen(clai):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", 40, 120, 0, 0))
    env = {**clai.env, "TERM": "xterm-256color", "COLORTERM": "truecolor"}
    with subprocess.Popen([CLAI], env=env, stdin=theirs, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        try:
            yield Screen(ours, process)
        finally:
            process.kill()
            os.close(ours)


def _key_times(ui, names, presses):
    """Down and up the cards at a person's pace. Each key also switches the chat beside them."""
    pauses, place, times = random.Random(1), 0, []
    for press in range(presses):
        step = -1 if press // 10 % 2 else 1
        place += step
        times.append(ui.answer_ms(DOWN if step > 0 else UP, "┏", names[place]))
        ui.watch(pauses.uniform(0.1, 0.25))
    return quantiles(times, n=20)


def _keys_while_streaming(count, rate, presses, target):
    with rig() as clai:
        names = clai.workspaces(count)
        clai.warm_up()

        def running():
            return clai.client.call(commands.GetStatus()).running

        with screen(clai) as ui:
            ui.wait_for(names[0])
            ui.watch(1)
            if target:
                yield "Key to repaint, idle Fleet, 95th percentile", _key_times(ui, names, 40)[-1], "ms", 30
            start_streams(clai, names, 100, rate)
            until(lambda: ui.watch(1) or running() == count, f"{count} runs")
            ui.watch(3)
            times, load = _key_times(ui, names, presses), f"{count} agents streaming"
            if running() != count:
                raise Failed("the agents stopped streaming too early")
            yield f"Key to repaint, {load}, median", times[9], "ms", None
            yield f"Key to repaint, {load}, 95th percentile", times[-1], "ms", target
            yield f"UI memory, {load}", megabytes(ui.process), "MB", 80


def fleet_keys():
    yield from _keys_while_streaming(50, 50, 100, 30)
    yield from _keys_while_streaming(500, 20, 60, None)


def _opening_ms(clai):
    started = time.monotonic()
    with screen(clai) as ui:
        ui.wait_for("bench0000")
        return (time.monotonic() - started) * 1000


def fleet_size():
    with rig() as small, rig() as large:
        for clai, count in ((small, 5), (large, 1000)):
            clai.workspaces(count, SCHEDULED)
            clai.clai("start")
            settle(clai.runtime)
        times = [(_opening_ms(small), _opening_ms(large)) for _ in range(7)]
        usual = median(few for few, _ in times)
        yield "Fleet of 5 workspaces, launch to its cards and chat", usual, "ms", None
        yield "Fleet of 1,000: later by", median(many for _, many in times) - usual, "ms", 100
        yield "Fleet of 1,000, first time after a start: later by", times[0][1] - times[0][0], "ms", 100
        with screen(large) as ui:
            ui.wait_for("bench0000")
            ui.watch(3)
            yield "UI memory, 1,000 workspaces", megabytes(ui.process), "MB", 80


SCENARIOS = {"fleet_keys": fleet_keys, "fleet_size": fleet_size}
