"""Windows that only show something: a wait, or a long text."""

from collections.abc import Iterable
from typing import ClassVar

from rich.text import Text
from textual.binding import BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.widget import Widget
from textual.widgets import Static
from textual.worker import get_current_worker

from clai_tui.protocol.commands import Command
from clai_tui.ui.actions import bindings
from clai_tui.ui.link import Link
from clai_tui.ui.look import line
from clai_tui.ui.settings.entries import Clickable
from clai_tui.ui.window import Window


class _Waiting(Window[None]):
    DEFAULT_CLASSES = "dialog"

    def __init__(self, words: str) -> None:
        super().__init__("One moment")
        self._words = words

    def contents(self) -> Iterable[Widget]:
        yield Static(line(self._words))


async def while_saying[R](link: Link, words: str, command: Command[R], beside: str | None = None) -> R:
    """Keeps keys from reaching the screen below between two steps. Closing the window gives up."""
    window, worker = _Waiting(words), get_current_worker()
    await link.app.push_screen(window, lambda _: worker.cancel())
    try:
        return await link.call(command, beside)
    finally:
        while window in link.app.screen_stack:
            link.app.pop_screen()


class Report(Window[bool]):
    AUTO_FOCUS = "VerticalScroll"
    BINDINGS: ClassVar[list[BindingType]] = bindings("Reports")
    DEFAULT_CLASSES = "dialog"
    DEFAULT_CSS = """
    Report.dialog > #frame { width: 100; padding: 1 2 0 2; }
    Report VerticalScroll { height: auto; max-height: 70vh; }
    Report Horizontal { height: 1; margin-top: 1; align-horizontal: right; }
    """

    def __init__(self, link: Link, title: str, text: Text, copied: str, asks: bool) -> None:
        super().__init__(title)
        self._link = link
        self._text = text
        self._copied = copied or text.plain
        self._asks = asks

    def contents(self) -> Iterable[Widget]:
        yield VerticalScroll(Static(self._text))
        yield Horizontal(
            *[Clickable(Text("Approve", "key"), self.action_accept)] * self._asks,
            Clickable(Text("Copy", "muted"), self.action_copy),
            Clickable(Text("Close", "muted"), self.action_close),
        )

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "accept" or self._asks

    def action_accept(self) -> None:
        self.call_after_refresh(self._accept_from_the_end)  # typed ahead, it is not laid out yet

    def _accept_from_the_end(self) -> None:
        text = self.query_one(VerticalScroll)
        if text.scroll_y < text.max_scroll_y:
            text.scroll_page_down(animate=False)
            self.query_one("#frame").border_subtitle = Text("There is more to read; approve from its end")
        else:
            self.close_with(True)

    def action_copy(self) -> None:
        self._link.copy(self._copied)


async def report(link: Link, title: str, text: Text, copied: str = "", asks: bool = False) -> bool:
    """Whether it was approved, if it `asks`. The key to copy takes `copied`, or else all of it."""
    return bool(await link.app.push_screen_wait(Report(link, title, text, copied, asks)))
