"""Where a person writes."""

from collections.abc import Awaitable, Callable
from typing import ClassVar

from textual import events
from textual.binding import BindingType
from textual.message import Message
from textual.widgets import TextArea

from clai_tui.protocol.errors import ClaiError
from clai_tui.protocol.plain_text import printable
from clai_tui.ui.actions import bindings
from clai_tui.ui.chat.reader import Reader
from clai_tui.ui.chat.suggestions import Suggestion, Suggestions
from clai_tui.ui.link import Link

Completer = Callable[[str, bool], tuple[int, Callable[[], Awaitable[list[Suggestion]]]] | None]
"""From the line up to the cursor, and whether it is the only line: where to replace, and with what."""


class Composer(TextArea):
    BINDINGS: ClassVar[list[BindingType]] = bindings("Suggestions", "Composer")
    DEFAULT_CSS = """
    Composer, Composer:focus {
        height: auto; max-height: 9; padding: 0 1; background: $background;
        border: none; border-top: solid $panel; border-title-color: $accent;
    }
    Composer:focus { border-top: solid $primary; }
    """

    class Sent(Message):
        pass

    def __init__(
        self, link: Link, transcript: Reader, complete: Completer, history: Callable[[str], list[str]]
    ) -> None:
        """`history` is given what is written, which becomes its last entry."""
        super().__init__(highlight_cursor_line=False)
        self.cursor_blink = False
        self.suggestions = Suggestions(self.action_complete)
        self._link = link
        self._transcript = transcript
        self._complete = complete
        self._history = history
        self._recalled: list[str] = []
        self._position = 0
        self._put = ""
        self._asked: tuple[str, tuple[int, int]] = ("", (0, 0))
        """The line and the cursor that suggestions were last sought for."""
        self._start: int | None = None
        """Where they replace; None until they are up to date."""
        self._tab_ahead = False

    def put(self, text: str) -> None:
        """In place of what is written, and without suggestions."""
        self._put, self._recalled = printable(text), []
        if self._put != self.text:
            self.text = self._put
            self.move_cursor(self.document.end)
        self.suggestions.offer([])

    def on_key(self, event: events.Key) -> None:
        if event.key == "enter":
            event.prevent_default()  # leaves it to the binding

    def on_paste(self, event: events.Paste) -> None:
        event.text = printable(event.text)
        event.stop()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "complete":
            return self.suggestions.chosen is not None or self._completion() is not None
        if action in ("suggestion", "hide_suggestions"):
            return self.suggestions.chosen is not None
        return action != "cut"  # its key cancels the run

    def action_send(self) -> None:
        row, column = self.cursor_location
        if self.document[row][:column].endswith("\\"):
            self.action_delete_left()
            self.action_new_line()
            return
        if (chosen := self.suggestions.chosen) and self._start is not None:
            typed = self.document[row][self._start : column]
            if chosen.text.strip() != typed:
                self.action_complete()
                if not chosen.whole:
                    return
        self.post_message(self.Sent())

    def action_new_line(self) -> None:
        self.replace("\n", *self.selection, maintain_selection_offset=False)

    def action_page(self, direction: int) -> None:
        self._transcript.action_page(direction)

    def action_editor(self) -> None:
        async def edit() -> None:
            self.put((await self._link.edit(self.text)).rstrip("\n"))

        self._link.attempt(edit)

    # History

    def action_recall(self, step: int) -> None:
        """Within a text that a person wrote, the cursor moves until it meets the edge."""
        browsing = bool(self._recalled) and self.text == self._put
        at_edge = self.navigator.is_first_wrapped_line if step < 0 else self.navigator.is_last_wrapped_line
        if not (at_edge(self.cursor_location) or (browsing and self.cursor_at_end_of_text)):
            (self.action_cursor_up if step < 0 else self.action_cursor_down)()
            return
        if not browsing and step < 0:
            self._recalled = self._history(self.text)
            self._position = len(self._recalled) - 1
        elif not browsing:
            return
        recalled, self._position = self._recalled, min(max(self._position + step, 0), len(self._recalled) - 1)
        self.put(recalled[self._position])
        self._recalled = recalled

    # Completion

    def _completion(self) -> tuple[int, Callable[[], Awaitable[list[Suggestion]]]] | None:
        row, column = self.cursor_location
        return self._complete(self.document[row][:column], self.document.line_count == 1)

    def on_text_area_selection_changed(self) -> None:
        self._suggest()

    def on_text_area_changed(self) -> None:
        self._suggest()

    def _suggest(self) -> None:
        asked = self.document[self.cursor_location[0]], self.cursor_location
        if asked != self._asked:
            self._asked, self._start, self._tab_ahead = asked, None, False
            completion = self._completion()
            if completion and self.text != self._put:
                self._seek(*completion)
            else:
                self.suggestions.offer([])

    def _seek(self, start: int, find: Callable[[], Awaitable[list[Suggestion]]]) -> None:
        asked = self._asked

        async def seek() -> None:
            try:
                found = await find()
            except ClaiError:
                found = []
            if asked == self._asked:
                self._start = start
                self.suggestions.offer(found)
                if self._tab_ahead and found:
                    self.action_complete()

        self.run_worker(seek, group="suggestions", exclusive=True)  # type: ignore[arg-type]

    def on_blur(self) -> None:
        self.action_hide_suggestions()

    def action_hide_suggestions(self) -> None:
        self.workers.cancel_group(self, "suggestions")
        self.suggestions.offer([])

    def action_suggestion(self, step: int) -> None:
        self.suggestions.move(step)

    def action_complete(self) -> None:
        if (chosen := self.suggestions.chosen) and self._start is not None:
            row, _ = cursor = self.cursor_location
            self.suggestions.offer([])
            self.replace(chosen.text, (row, self._start), cursor, maintain_selection_offset=False)
        elif completion := self._completion():
            self._tab_ahead = True
            self._seek(*completion)
