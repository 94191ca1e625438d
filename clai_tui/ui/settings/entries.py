"""What a form's fields are typed into. Each has a `value`."""

from collections.abc import Callable, Sequence
from typing import ClassVar

from rich.cells import cell_len
from rich.text import Text
from textual import events
from textual.binding import BindingType
from textual.content import Content
from textual.message import Message
from textual.widget import Widget
from textual.widgets import Input, Static, TextArea

from clai_tui.protocol.plain_text import printable
from clai_tui.ui.actions import bindings
from clai_tui.ui.look import line


class TextField(Input):
    DEFAULT_CSS = """
    TextField, TextField:focus { height: 1; border: none; padding: 0 1; background: $surface; }
    TextField:focus { background: $panel; background-tint: transparent; }
    TextField > .input--placeholder { color: $text-muted; text-style: italic; }
    """

    def on_mount(self) -> None:
        self.cursor_blink = False

    def on_paste(self, event: events.Paste) -> None:
        event.text = " ".join(printable(event.text).splitlines())  # `Input` would keep only the first line

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "submit"  # Enter is the window's


class LongField(TextArea):
    BINDINGS: ClassVar[list[BindingType]] = bindings("Long fields")
    DEFAULT_CSS = """
    LongField, LongField:focus { height: auto; max-height: 8; border: none; padding: 0 1; }
    LongField { background: $surface; }
    LongField:focus { background: $panel; }
    LongField > .text-area--placeholder { color: $text-muted; text-style: italic; }
    """

    def __init__(self, value: str, example: str, name: str) -> None:
        super().__init__(value, name=name, highlight_cursor_line=False)
        self.placeholder = Content(printable(example))
        self.cursor_blink = False

    @property
    def value(self) -> str:
        return self.text

    @value.setter
    def value(self, text: str) -> None:
        self.replace(text, (0, 0), self.document.end)
        self.move_cursor(self.document.end)

    def on_mount(self) -> None:
        if self.document.line_count < 8:
            self.move_cursor(self.document.end)

    def on_key(self, event: events.Key) -> None:
        if event.key == "enter":  # it is the window's
            event.prevent_default()

    def on_paste(self, event: events.Paste) -> None:
        event.text = printable("\n".join(event.text.splitlines()))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """At either end, an arrow leaves the field."""
        if action == "cursor_up":
            return not self.navigator.is_first_wrapped_line(self.cursor_location)
        return action != "cursor_down" or not self.navigator.is_last_wrapped_line(self.cursor_location)

    def action_newline(self) -> None:
        self.insert("\n")


class ChoiceField(Widget, can_focus=True):
    """One of a few values: all of them side by side if they fit."""

    ALLOW_SELECT = False
    BINDINGS: ClassVar[list[BindingType]] = bindings("Switches")
    DEFAULT_CSS = """
    ChoiceField { height: 1; padding: 0 1; background: $surface; }
    ChoiceField:focus { background: $panel; }
    """

    class Changed(Message):
        def __init__(self, field: ChoiceField) -> None:
            super().__init__()
            self._field = field

        @property
        def control(self) -> ChoiceField:
            return self._field

    def __init__(self, value: str, choices: Sequence[str], name: str) -> None:
        super().__init__(name=name)
        self._value = value or choices[0]
        self._choices = list(dict.fromkeys([*choices, self._value]))

    @property
    def value(self) -> str:
        return self._value

    @value.setter
    def value(self, choice: str) -> None:
        self._value = choice
        self.refresh()
        self.post_message(self.Changed(self))

    @property
    def _all_fit(self) -> bool:
        return sum(cell_len(choice) + 4 for choice in self._choices) - 2 <= self.size.width

    def render(self) -> Text:
        if not self._all_fit:
            place = f"  {self._choices.index(self.value) + 1} of {len(self._choices)}"
            return Text.assemble(("← ", "muted"), line(self.value, "key"), (f" →{place}", "muted"))
        return Text("  ", no_wrap=True).join(
            line(f"● {choice}", "key") if choice == self.value else line(f"○ {choice}", "muted")
            for choice in self._choices
        )

    def action_turn(self, step: int) -> None:
        self.value = self._choices[(self._choices.index(self.value) + step) % len(self._choices)]

    def on_click(self, event: events.Click) -> None:
        if not self._all_fit:
            self.action_turn(-1 if event.x < 3 else 1)
            return
        end = 0
        for choice in self._choices:
            if event.x < (end := end + cell_len(choice) + 4):
                self.value = choice
                return


class Clickable(Static):
    """For the mouse. The keyboard has a key for the same."""

    ALLOW_SELECT = False
    DEFAULT_CSS = """
    Clickable { width: auto; height: 1; padding: 0 1; margin-left: 1; background: $surface; }
    Clickable:hover { background: $panel; }
    """

    def __init__(self, label: Text, press: Callable[[], object]) -> None:
        super().__init__(Text.assemble(label))
        self._press = press

    def on_click(self) -> None:
        self._press()
