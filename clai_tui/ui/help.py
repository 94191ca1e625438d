"""The keys and the symbols."""

from collections.abc import Iterable
from typing import ClassVar

from rich.columns import Columns
from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.table import Table
from rich.text import Text
from textual.binding import BindingType
from textual.containers import VerticalScroll
from textual.widget import Widget
from textual.widgets import Static

from clai_tui.ui.actions import ACTIONS, bindings, key_name, keys_of
from clai_tui.ui.look import MARKS, state
from clai_tui.ui.window import Window

_NARROWEST_COLUMN = 56
_KEYS_WIDTH = 15


class HelpScreen(Window[None]):
    DEFAULT_CSS = "HelpScreen VerticalScroll { padding: 0 1; }"

    def __init__(self, here: Iterable[str]) -> None:
        """The scopes in `here` apply where help was asked for, and lead."""
        super().__init__("Keys")
        self._here = list(dict.fromkeys(here))

    def contents(self) -> Iterable[Widget]:
        states = Columns([state(name) for name in MARKS], padding=(0, 3))
        others = [scope for scope in ACTIONS if scope not in self._here]
        rebind = Text("Any key can be changed in the settings, under Keys.", "muted")
        page = Group(_Sections(self._here), Text("States", "bold"), states, Text(), _Sections(others), rebind)
        yield _Scroll(Static(page))


class _Scroll(VerticalScroll):
    BINDINGS: ClassVar[list[BindingType]] = bindings("Help")


class _Sections:
    """In as many columns as fit, each section going to the shortest."""

    def __init__(self, scopes: list[str]) -> None:
        self._scopes = scopes

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        columns: list[list[str]] = [[] for _ in range(max(1, options.max_width // _NARROWEST_COLUMN))]
        for scope in self._scopes:
            min(columns, key=lambda scopes: sum(len(ACTIONS[each]) + 2 for each in scopes)).append(scope)
        grid = Table.grid(expand=True, padding=(0, 2))
        for _ in columns:
            grid.add_column(ratio=1)
        grid.add_row(*(Group(*map(_section, scopes)) for scopes in columns))
        yield grid


def _section(scope: str) -> RenderableType:
    rows = Table.grid(padding=(0, 1), expand=True)
    rows.add_column(width=_KEYS_WIDTH)
    rows.add_column(ratio=1)
    for action in ACTIONS[scope]:
        keys = " ".join(map(key_name, keys_of(f"{scope}.{action.name}")))
        rows.add_row(Text(keys, "key"), Text(action.help))
    return Group(Text(scope, "bold"), rows, Text())
