"""The keys and the symbols."""

import textwrap
from collections.abc import Iterable, Iterator
from itertools import batched, zip_longest
from typing import ClassVar

from rich.text import Text
from textual.binding import BindingType
from textual.geometry import Size
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.widget import Widget

from clai_tui.ui.actions import ACTIONS, bindings, key_name, keys_of
from clai_tui.ui.look import MARKS
from clai_tui.ui.window import Window

_NARROWEST_COLUMN = 56
_KEYS_WIDTH, _STATE_WIDTH, _GAP = 16, 14, 2
Line = list[tuple[str, str]]
"""Texts and their roles."""


class HelpScreen(Window[None]):
    def __init__(self, here: Iterable[str]) -> None:
        """The scopes in `here` apply where help was asked for, and lead."""
        super().__init__("Keys")
        self._here = list(dict.fromkeys(here))

    def contents(self) -> Iterable[Widget]:
        yield _Page(self._here)


class _Page(ScrollView, can_focus=True):
    """Hundreds of lines, of which only those in view are drawn."""

    ALLOW_SELECT = False
    BINDINGS: ClassVar[list[BindingType]] = bindings("Help")
    DEFAULT_CSS = "_Page { height: 1fr; padding: 0 1; overflow-x: hidden; scrollbar-gutter: stable; }"

    def __init__(self, here: list[str]) -> None:
        super().__init__()
        self._here = here
        self._lines: list[Line] = []

    def on_resize(self) -> None:
        width, others = self.size.width - 1, [scope for scope in ACTIONS if scope not in self._here]
        rebind = [("Any key can be changed in the settings, under Keys.", "muted")]
        self._lines = [*_in_columns(self._here, width), *_states(width), *_in_columns(others, width), rebind]
        self.virtual_size = Size(0, len(self._lines))

    def render_line(self, y: int) -> Strip:
        row = self.scroll_offset.y + y
        line = Text.assemble(*(self._lines[row] if row < len(self._lines) else ()))
        strip = Strip(line.render(self.app.console)).adjust_cell_length(self.size.width)
        return strip.apply_style(self.rich_style)


def _states(width: int) -> list[Line]:
    cells = [(f"{symbol} {name}".ljust(_STATE_WIDTH), role) for name, (symbol, role) in MARKS.items()]
    across = max(width // _STATE_WIDTH, 1)
    return [[("States", "bold")], *map(list, batched(cells, across, strict=False)), []]


def _in_columns(scopes: list[str], width: int) -> Iterator[Line]:
    """As many as fit, each section going to the shortest."""
    columns: list[list[Line]] = [[] for _ in range(max(1, width // _NARROWEST_COLUMN))]
    each = max((width + _GAP) // len(columns), 2 * _KEYS_WIDTH)
    for scope in scopes:
        min(columns, key=len).extend(_section(scope, each))
    for row in zip_longest(*columns, fillvalue=[(" " * each, "")]):
        yield [part for line in row for part in line]


def _section(scope: str, width: int) -> Iterator[Line]:
    yield [(scope.ljust(width), "bold")]
    for action in ACTIONS[scope]:
        keys = textwrap.wrap(" ".join(map(key_name, keys_of(f"{scope}.{action.name}"))), _KEYS_WIDTH - 1)
        words = textwrap.wrap(action.help, width - _KEYS_WIDTH - _GAP)
        for left, right in zip_longest(keys, words, fillvalue=""):
            yield [(left.ljust(_KEYS_WIDTH), "key"), (right.ljust(width - _KEYS_WIDTH), "")]
    yield [(" " * width, "")]
