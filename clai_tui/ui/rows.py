"""A list whose selection stays on its row while the rows change."""

from typing import ClassVar

from rich.text import Text
from textual.binding import BindingType
from textual.widgets import OptionList
from textual.widgets.option_list import Option

from clai_tui.ui.actions import bindings


class Rows(OptionList):
    BINDINGS: ClassVar[list[BindingType]] = bindings("Lists")
    DEFAULT_CSS = """
    Rows, Rows:focus {
        height: 1fr; max-height: 100%; border: none; padding: 0; background: transparent;
        background-tint: transparent; text-wrap: nowrap; text-overflow: ellipsis;
    }
    Rows > .option-list--option { padding: 0 1; }
    Rows > .option-list--option-highlighted { background: $surface; color: $foreground; text-style: none; }
    Rows:focus > .option-list--option-highlighted {
        background: $panel; color: $foreground; text-style: none;
    }
    """

    def __init__(self) -> None:
        super().__init__(markup=False)
        self._shown: list[tuple[str, Text]] = []

    @property
    def selected(self) -> str | None:
        return option.id if (option := self.highlighted_option) else None

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "select":
            return self.selected is not None
        if action in ("page_up", "page_down"):  # Textual's fail with no line laid out
            return bool(self.scrollable_content_region and self._lines)
        return action not in ("scroll_left", "scroll_right")  # their keys are the owner's

    def redraw(self) -> None:
        """After a change of theme."""
        rows, self._shown = dict(self._shown), []
        Rows.show(self, rows)

    def show(self, rows: dict[str, Text]) -> None:
        if list(rows.items()) == self._shown:
            return
        self._shown = list(rows.items())
        selected, place, scrolled = self.selected, self.highlighted or 0, self.scroll_y
        self.set_options(Option(text, id) for id, text in rows.items())
        self.scroll_y = scrolled
        self.refresh_bindings()
        if rows:
            self.highlighted = list(rows).index(selected) if selected in rows else min(place, len(rows) - 1)
