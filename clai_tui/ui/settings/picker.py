"""One choice from a list that typing narrows."""

from collections.abc import Iterable, Sequence
from typing import ClassVar, NamedTuple

from rich.cells import cell_len
from rich.text import Text
from textual import on
from textual.binding import BindingType
from textual.widget import Widget
from textual.widgets import Input, Static

from clai_tui.ui.actions import bindings
from clai_tui.ui.look import line, passage
from clai_tui.ui.rows import Rows
from clai_tui.ui.settings.entries import TextField
from clai_tui.ui.window import Window

_WIDEST_COLUMN = 22


class Choice(NamedTuple):
    value: str
    label: str
    note: str = ""


def _row(choice: Choice, width: int) -> Text:
    label = line(choice.label)
    return Text.assemble(label, " " * (max(width - label.cell_len, 0) + 2), line(choice.note, "muted"))


class Picker(Window[str]):
    AUTO_FOCUS = "TextField"
    BINDINGS: ClassVar[list[BindingType]] = bindings("Choices")
    DEFAULT_CLASSES = "dialog"
    DEFAULT_CSS = """
    Picker .intro { margin-bottom: 1; max-height: 4; }
    Picker #none { padding: 0 1; }
    Picker Rows { height: auto; max-height: 11; margin-top: 1; }
    Picker Rows > .option-list--option-highlighted { background: $panel; text-style: bold; }
    """

    def __init__(
        self, title: str, choices: Sequence[Choice], intro: str = "", own: str = "", own_first: bool = False
    ) -> None:
        """With `own`, what was typed is offered too, after those words: last, unless `own_first`."""
        super().__init__(title)
        self._choices = choices
        self._intro = intro
        self._own = own
        self._own_first = own_first
        self._rows = Rows()
        self._rows.can_focus = False
        self._none = Static(Text("Nothing matches. Try fewer letters.", "muted"), id="none")

    def contents(self) -> Iterable[Widget]:
        if self._intro:
            yield Static(passage(self._intro), classes="intro")
        yield TextField(placeholder="Pick one, or type your own" if self._own else "Type to narrow the list")
        yield from (self._rows, self._none)

    def on_mount(self) -> None:
        self._narrow("")

    @on(Input.Changed)
    def _typed(self, event: Input.Changed) -> None:
        self._narrow(event.value.strip())

    def _narrow(self, typed: str) -> None:
        words = typed.lower().split()
        found = [
            choice
            for choice in self._choices
            if all(w in f"{choice.label} {choice.note}".lower() for w in words)
        ]
        found.sort(key=lambda c: (c.label.lower() != typed.lower(), typed.lower() not in c.label.lower()))
        if self._own:  # a word of a note must not stand in for what is being typed
            found = [choice for choice in found if typed.lower() in choice.label.lower()]
        width = min(max((cell_len(c.label) for c in found if c.note), default=0), _WIDEST_COLUMN)
        rows = {c.value: _row(c, width) for c in found}
        if self._own and typed:
            rows.setdefault(typed, line(f"{self._own} “{typed}”"))
            if self._own_first:
                rows = {typed: rows[typed], **rows}
        self._rows.show(rows)
        self._rows.highlighted = 0 if rows else None
        self._none.display = bool(typed) and not rows

    def action_move(self, step: int) -> None:
        (self._rows.action_cursor_down if step > 0 else self._rows.action_cursor_up)()

    @on(Rows.OptionSelected)
    def action_choose(self) -> None:
        if self._rows.selected is not None and self.is_active:
            self.dismiss(self._rows.selected)
