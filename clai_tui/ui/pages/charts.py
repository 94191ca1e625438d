"""Bars, whose length alone carries the meaning."""

import math
from collections.abc import Callable, Sequence
from datetime import date

from rich.text import Text
from textual.widget import Widget

from clai_tui.ui.link import Link

_ACROSS, _UP = "▏▎▍▌▋▊▉█", "▁▂▃▄▅▆▇█"
_ASCII_ACROSS, _ASCII_UP = "|||#####", "___#####"
_WIDEST_COLUMN = 8


def _blocks(share: float, cells: int, eighths: str) -> str:
    """Anything above nothing shows."""
    if share <= 0:
        return ""
    full, rest = divmod(max(round(min(share, 1) * cells * 8), 1), 8)
    return eighths[-1] * full + (eighths[rest - 1] if rest else "")


def bar(share: float, width: int, ascii: bool) -> Text:
    return Text(_blocks(share, width, _ASCII_ACROSS if ascii else _ACROSS), "primary")


def gauge(share: float, width: int, ascii: bool) -> Text:
    """A bar on a track that ends at the cap."""
    filled = _blocks(share, width, "#" * 8 if ascii else "━" * 8)
    role = "error" if share >= 1 else "warning" if share >= 0.8 else "good"
    return Text.assemble((filled, role), ("·" * (width - len(filled)), "muted"))


def day_chart(
    days: Sequence[tuple[date, float]], words: Callable[[float], str], width: int, height: int, ascii: bool
) -> Text:
    """Oldest first. Where days outnumber the cells, a column is the average of several."""
    margin = max(len(words(max(value for _, value in days))), len("9d avg")) + 1
    room, rows = max(width - margin - 1, 1), max(height - 1, 1)
    span = math.ceil(len(days) / room)
    groups = [days[max(end - span, 0) : end] for end in reversed(range(len(days), 0, -span))]
    values = [sum(value for _, value in group) / len(group) for group in groups]
    step, top = min(room // len(groups), _WIDEST_COLUMN), max(values)
    gap = " " * (step > 1)
    stacks = [_blocks(value / (top or 1), rows, _ASCII_UP if ascii else _UP).ljust(rows) for value in values]
    chart = Text(no_wrap=True, overflow="crop")
    for row in reversed(range(rows)):
        label = words(top) if row == rows - 1 else "0" if row == 0 else ""
        note = f"{span}d avg"[: margin - 1] if span > 1 and row == rows - 2 else ""
        chart.append(f"{label or note:>{margin - 1}} {'┤' if label else '│'}", "muted")
        chart.append("".join(stack[row] * (step - len(gap)) + gap for stack in stacks) + "\n", "primary")
    return chart.append(" " * (margin + 1) + _axis([group[0][0] for group in groups], step, room), "muted")


def _axis(starts: Sequence[date], step: int, room: int) -> str:
    """Each date begins under its column."""
    axis = ""
    for index in range(0, len(starts), math.ceil(len("Mar 15  ") / step)):
        label = f"{starts[index]:%b} {starts[index].day}"
        if index * step + len(label) <= room:
            axis = axis.ljust(index * step) + label
    return axis


class DayChart(Widget):
    ALLOW_SELECT = False
    DEFAULT_CSS = "DayChart { height: 1fr; margin: 0 1; }"

    def __init__(self, link: Link) -> None:
        super().__init__()
        self._link = link
        self._days: Sequence[tuple[date, float]] = ()
        self._words: Callable[[float], str] = str

    def show(self, days: Sequence[tuple[date, float]], words: Callable[[float], str]) -> None:
        if (days, words) != (self._days, self._words):
            self._days, self._words = days, words
            self.refresh()

    def render(self) -> Text:
        if not self._days:
            return Text()
        return day_chart(self._days, self._words, *self.size, self._link.ui.ascii)
