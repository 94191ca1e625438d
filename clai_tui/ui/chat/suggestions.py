"""The list above the composer that completes what is being typed."""

from collections.abc import Callable
from typing import NamedTuple

from rich.text import Text
from textual import events
from textual.widget import Widget

from clai_tui.ui.look import line

_ROWS = 8


class Suggestion(NamedTuple):
    text: str
    """Replaces what was typed."""
    label: str
    note: str = ""
    whole: bool = False
    """The composer then holds a whole command, which Enter runs."""


class Suggestions(Widget):
    ALLOW_SELECT = False
    DEFAULT_CSS = "Suggestions { display: none; height: auto; padding: 0 1; background: $surface; }"

    def __init__(self, take: Callable[[], None]) -> None:
        super().__init__()
        self._take = take
        self._offered: list[Suggestion] = []
        self._index = 0

    @property
    def chosen(self) -> Suggestion | None:
        return self._offered[self._index] if self._offered else None

    @property
    def _first(self) -> int:
        return max(self._index - _ROWS + 1, 0)

    def offer(self, suggestions: list[Suggestion]) -> None:
        if suggestions != self._offered:
            self._offered, self._index = suggestions, 0
            self.display = bool(suggestions)
            self.refresh(layout=True)
            self.refresh_bindings()

    def move(self, step: int) -> None:
        self._index = (self._index + step) % len(self._offered)
        self.refresh()

    def render(self) -> Text:
        rows, width = [], self.size.width or self.app.size.width
        widest = max((line(each.label).cell_len for each in self._offered if each.note), default=0)
        for index, each in enumerate(self._offered[self._first :][:_ROWS], self._first):
            chosen, label = index == self._index, line(each.label, "bold")
            label.pad_right(max(widest - label.cell_len, 0) + 2)
            row = Text.assemble(("› " if chosen else "  ", "key"), label, line(each.note, "muted"))
            row.truncate(width, overflow="ellipsis", pad=True)
            row.stylize_before("selected" if chosen else "none")
            rows.append(row)
        return Text("\n", no_wrap=True).join(rows)

    def on_click(self, event: events.Click) -> None:
        if self._first + event.y < len(self._offered):
            self._index = self._first + event.y
            self._take()
