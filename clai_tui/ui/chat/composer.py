"""Where a person writes."""

from typing import ClassVar

from textual import events
from textual.binding import BindingType
from textual.message import Message
from textual.widgets import TextArea

from clai_tui.protocol.plain_text import printable
from clai_tui.ui.actions import bindings
from clai_tui.ui.chat.reader import Reader


class Composer(TextArea):
    BINDINGS: ClassVar[list[BindingType]] = bindings("Composer")
    DEFAULT_CSS = """
    Composer, Composer:focus {
        height: auto; max-height: 9; padding: 0 1; background: $background;
        border: none; border-top: solid $panel; border-title-color: $accent;
    }
    Composer:focus { border-top: solid $primary; }
    """

    class Sent(Message):
        pass

    def __init__(self, transcript: Reader) -> None:
        super().__init__(highlight_cursor_line=False)
        self.cursor_blink = False
        self._transcript = transcript

    def on_key(self, event: events.Key) -> None:
        if event.key == "enter":
            event.prevent_default()  # leaves it to the binding

    def on_paste(self, event: events.Paste) -> None:
        event.text = printable(event.text)
        event.stop()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "cut"  # its key cancels the run

    def action_send(self) -> None:
        row, column = self.cursor_location
        if self.document[row][:column].endswith("\\"):
            self.action_delete_left()
            self.action_new_line()
        else:
            self.post_message(self.Sent())

    def action_new_line(self) -> None:
        self.replace("\n", *self.selection, maintain_selection_offset=False)

    def action_page(self, direction: int) -> None:
        self._transcript.action_page(direction)
