"""A few choices in a line, of which one is current."""

from collections.abc import Callable, Mapping

from rich.cells import cell_len
from rich.text import Text
from textual import events
from textual.widget import Widget


class Switch[T](Widget):
    ALLOW_SELECT = False
    DEFAULT_CSS = "Switch { width: auto; height: 1; margin: 0 1; }"

    def __init__(self, current: T, choose: Callable[[T], None], labels: Mapping[T, str] | None = None):
        super().__init__()
        self.current = current
        self._choose = choose
        self._labels = labels or {}

    def offer(self, labels: Mapping[T, str]) -> None:
        if labels != self._labels:
            self._labels = labels
            self.refresh(layout=True)

    def select(self, value: T) -> None:
        self.current = value
        self.refresh()

    def step(self, direction: int) -> None:
        values = list(self._labels)
        self._choose(values[(values.index(self.current) + direction) % len(values)])

    def render(self) -> Text:
        """Brackets, so that the current one shows without colour."""
        return Text.assemble(
            *(
                (f"[{label}]", "key") if value == self.current else (f" {label} ", "muted")
                for value, label in self._labels.items()
            ),
            no_wrap=True,
        )

    def on_click(self, event: events.Click) -> None:
        end = 0
        for value, label in self._labels.items():
            if event.x < (end := end + cell_len(label) + 2):
                self._choose(value)
                return
