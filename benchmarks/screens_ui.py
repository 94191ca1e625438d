"""Every screen, from its key to its last paint, on the small and the large home."""

import time

from benchmarks.fleet_ui import DOWN, screen
from benchmarks.homes import BIG, LARGE, RARE_WORD, SMALL, home
from benchmarks.rig import cpu_seconds, megabytes, settle
from clai_tui.ui.settings import SECTIONS, WORKSPACE_SECTIONS

RIGHT, ESCAPE = b"\x1b[C", b"\x1b[27u"
BACK = ("", ESCAPE, "")
SETTINGS = "Settings, the slowest section"
# What is timed, the keys that show it, and a text among its contents.
TOUR = [
    ("Fleet as a table", b"v", "WORKSPACE"),
    ("Fleet as cards, with a long chat", b"v", "Summarised"),
    ("Palette", b":", "Open the workspace's chat"),
    ("Palette, narrowed", b"b", ""),
    BACK,
    ("Help", b"?", "Card above"),
    BACK,
    ("Since you left", b"w", "Since you left"),
    BACK,
    ("New workspace", b"n", "Template"),
    BACK,
    ("Drawer, agents", b"d", "network allowlist"),
    ("Drawer, tasks", RIGHT, "Look into"),
    ("Drawer, runs", RIGHT, "schedule nightly"),
    ("Drawer, schedules", RIGHT, "Look around."),
    ("Drawer, memories", RIGHT, " notes"),
    ("Drawer, artifacts", RIGHT, "src"),
    ("", RIGHT + ESCAPE + b"\r", ""),
    ("Chat, a page up", b"\x1b[5~", "more below"),
    ("Chats", b"\x1b[6~\x0c", "current"),
    ("Chats, searched", f"/{RARE_WORD}".encode(), "Look into"),
    ("", ESCAPE * 2, ""),
    ("Inbox", b"1", "Nothing waits"),
    ("Inbox, past decisions", RIGHT, "rm -r build"),
    ("Inbox, tool calls", RIGHT, "ls -l"),
    ("Schedules, with the first one's history", b"2", "Nothing new."),
    ("Usage, 30 days", b"3", "bench0"),
    ("Usage, 90 days", b"p", "bench0"),
    ("Usage, caps", b"h", "COUNTS"),
    ("Pipelines", b"4", "/article"),
    BACK,
    ("Settings", b"e", "Fallback models"),
    *((SETTINGS, DOWN, title) for title in [*WORKSPACE_SECTIONS.values(), *SECTIONS.values()][1:-1]),
    BACK,
]


def _tour(ui, again):
    times = {}
    for name, keys, text in TOUR:
        if again or name != SETTINGS:
            times[name] = max(times.get(name, 0), ui.last_paint_ms(keys, text))
    del times[""]
    return times


def _visit(size):
    """Each screen's first and second opening, the UI's memory, and the share of a core when idle."""
    with home(size) as clai:
        clai.clai("start")
        settle(runtime := clai.runtime)
        with screen(clai) as ui:
            ui.wait_for("Message the agent")
            ui.last_paint_ms(f":{BIG}\r".encode(), "Summarised")
            ui.last_paint_ms(ESCAPE)
            first, second = _tour(ui, again=False), _tour(ui, again=True)
            ui.last_paint_ms(b"2", "Nothing new.")
            before, started = cpu_seconds(ui.process, runtime), time.monotonic()
            ui.watch(3)
            share = (cpu_seconds(ui.process, runtime) - before) / (time.monotonic() - started)
            return first, second, megabytes(ui.process), share


def screens():
    small, (first, large, memory, share) = _visit(SMALL)[1], _visit(LARGE)
    for name, took in large.items():
        yield f"{name}: key to last paint, large home (small: {small[name]:.0f} ms)", took, "ms", 100
    slowest = max(first, key=first.get)
    yield f"The slowest first opening, with its imports: {slowest}", first[slowest], "ms", None
    yield "UI memory after every screen, large home", memory, "MB", 80
    yield "CPU of UI and runtime, idle on the schedules page", 100 * share, "%", None


SCENARIOS = {"screens": screens}
