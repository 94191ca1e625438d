"""The line in which a person types what to find in a transcript."""

from collections.abc import Callable
from typing import ClassVar

from textual.binding import BindingType
from textual.widgets import Input

from clai_tui.ui.actions import bindings
from clai_tui.ui.settings.entries import TextField


class FindField(TextField):
    BINDINGS: ClassVar[list[BindingType]] = bindings("Finding")
    DEFAULT_CSS = "FindField { display: none; }"

    def __init__(self, find: Callable[[str], None], step: Callable[[int], None], leave: Callable[[], None]):
        super().__init__(placeholder="Find in the transcript")
        self._find = find
        self._step = step
        self._leave = leave

    def open(self, words: str) -> None:
        self.display = True
        self.value = words
        self.screen.set_focus(self)

    def on_input_changed(self, event: Input.Changed) -> None:
        event.stop()
        self._find(event.value.strip())

    def on_blur(self) -> None:
        self.display = bool(self.value) or self.screen.focused is self

    def action_match(self, direction: int) -> None:
        self._step(direction)

    def action_keep(self) -> None:
        self._leave()

    def action_stop(self) -> None:
        self._leave()
        self.close()

    def close(self) -> None:
        self.value, self.display = "", False
