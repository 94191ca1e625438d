"""A question before something that is hard to take back."""

from collections.abc import Iterable
from typing import ClassVar

from rich.text import Text
from textual import on
from textual.binding import BindingType
from textual.widget import Widget
from textual.widgets import Static

from clai_tui.ui.actions import bindings
from clai_tui.ui.link import Link
from clai_tui.ui.look import passage
from clai_tui.ui.rows import Rows
from clai_tui.ui.window import Window


class Confirm(Window[bool]):
    """No is selected, so that an Enter typed ahead does no harm."""

    BINDINGS: ClassVar[list[BindingType]] = bindings("Confirming")
    DEFAULT_CLASSES = "dialog"
    DEFAULT_CSS = "Confirm Rows, Confirm Rows:focus { height: 2; margin-top: 1; }"

    def __init__(self, title: str, words: str) -> None:
        super().__init__(title)
        self._words = words
        self._rows = Rows()

    def contents(self) -> Iterable[Widget]:
        yield from (Static(passage(self._words)), self._rows)

    def on_mount(self) -> None:
        self._rows.show({"no": Text("No"), "yes": Text("Yes")})

    @on(Rows.OptionSelected)
    def _chosen(self) -> None:
        self.action_answer(self._rows.selected == "yes")

    def action_answer(self, yes: bool) -> None:
        if self.is_active:
            self.dismiss(yes)


async def confirm(link: Link, title: str, words: str) -> bool:
    """Call it from `link.attempt`."""
    return bool(await link.app.push_screen_wait(Confirm(title, words)))
