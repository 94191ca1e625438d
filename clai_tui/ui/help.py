"""The keys and the symbols."""

from collections.abc import Iterable

from rich.columns import Columns
from rich.console import Group
from rich.text import Text
from textual.containers import VerticalScroll
from textual.widget import Widget
from textual.widgets import Static

from clai_tui.ui.actions import ACTIONS, key_name
from clai_tui.ui.look import MARKS, state
from clai_tui.ui.window import Window


class HelpScreen(Window[None]):
    DEFAULT_CSS = "HelpScreen VerticalScroll { padding: 0 1; }"

    def __init__(self, first: Iterable[str]) -> None:
        """The scopes in `first` apply where help was asked for, and lead."""
        super().__init__("Keys")
        self._scopes = list(dict.fromkeys([*first, *ACTIONS]))

    def contents(self) -> Iterable[Widget]:
        states = Columns([state(name) for name in MARKS], padding=(0, 3))
        sections = Columns([_section(scope) for scope in self._scopes], padding=(0, 3))
        yield VerticalScroll(Static(Group(sections, Text("States", "bold"), states)))


def _section(scope: str) -> Text:
    text = Text.assemble((scope, "bold"), "\n")
    for action in ACTIONS[scope]:
        keys = " ".join(map(key_name, action.keys.split(",")))
        text += Text.assemble((f"{keys:<19}", "key"), action.help, "\n")
    return text
