"""What the drawer's tabs have in common."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Any, ClassVar

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Vertical
from textual.widget import Widget
from textual.widgets import Input, Static

from clai_tui.protocol.commands import Command
from clai_tui.protocol.errors import ClaiError
from clai_tui.ui.actions import bindings
from clai_tui.ui.drawer.long_list import LongList
from clai_tui.ui.link import Link
from clai_tui.ui.look import passage
from clai_tui.ui.settings.entries import TextField


class Tab(Vertical):
    DEFAULT_CSS = "Tab > .note { padding: 0 1; max-height: 8; }"
    rows: Widget

    def __init__(self, link: Link, stale: asyncio.Event) -> None:
        super().__init__()
        self.link = link
        self.workspace = ""
        self._stale = stale
        self._note = Static(classes="note")
        self._note.display = False

    @property
    def changes_by_itself(self) -> bool:
        """Without a change to the workspace's card."""
        return True

    def forget(self) -> None:
        """Drop what belongs to another workspace."""

    async def load(self) -> None:
        """Read what to show. The workspace may have changed by the time a reply comes."""

    def compose(self) -> ComposeResult:
        yield from (self._note, self.rows)

    def enter(self, workspace: str) -> None:
        if workspace != self.workspace:
            self.workspace = workspace
            self.forget()
            self.say(Text())

    def expire(self) -> None:
        self._stale.set()

    async def reload(self) -> None:
        workspace = self.workspace
        try:
            await self.load()
        except ClaiError as error:
            if workspace == self.workspace:
                self.say(passage(str(error), "error"))

    def say(self, note: Text) -> None:
        if note != self._note.content:
            self._note.update(note)
            self._note.display = bool(note)

    def do(self, work: Callable[..., Awaitable[object]], *arguments: Any) -> None:
        """In the background; then the tab is read again."""
        self.link.attempt_then(partial(work, *arguments), self.expire)

    def send(self, command: Command[Any]) -> None:
        self.do(partial(self.link.call, command))


class ShortTab[T](Tab):
    """Holds all its rows, each of `LINES` lines."""

    LINES: ClassVar[int]
    rows: LongList[T]

    def __init__(self, link: Link, stale: asyncio.Event) -> None:
        super().__init__(link, stale)
        self.rows = LongList(self.row, self.open, self.LINES)
        self.items: dict[str, T] = {}

    async def fetch(self) -> dict[str, T]:
        raise NotImplementedError

    def row(self, item: T, width: int) -> Sequence[Text]:
        raise NotImplementedError

    def when_empty(self) -> Text:
        raise NotImplementedError

    def open(self, item: T) -> None:
        """On Enter or a click."""

    @property
    def selected(self) -> T | None:
        return self.rows.selected

    def forget(self) -> None:
        self.items = {}
        self.rows.clear()

    async def load(self) -> None:
        workspace, items = self.workspace, await self.fetch()
        if workspace == self.workspace:
            self.say(Text() if items else self.when_empty())
            self.items = items
            self.rows.show(items, 0, len(items))


class SearchField(TextField):
    BINDINGS: ClassVar[list[BindingType]] = bindings("Searching")
    DEFAULT_CSS = "SearchField { margin: 0 1; }"

    def action_to_results(self) -> None:
        self.screen.set_focus(self.query_ancestor(Tab).rows)


class LongTab[T](Tab):
    """Holds only the rows near those in view, and can be searched."""

    rows: LongList[T]

    def __init__(self, link: Link, stale: asyncio.Event, rows: LongList[T], searching: str) -> None:
        super().__init__(link, stale)
        self.rows = rows
        self._field = SearchField(placeholder=searching)
        self._field.display = False
        self.searched = ""

    def compose(self) -> ComposeResult:
        yield from (self._field, self._note, self.rows)

    def forget(self) -> None:
        self._stop_searching()
        self.rows.clear()

    def _stop_searching(self) -> None:
        if self._field.has_focus:
            self.screen.set_focus(self.rows)
        self._field.value = self.searched = ""
        self._field.display = False

    @on(Input.Changed)
    def _typed(self, event: Input.Changed) -> None:
        if self.searched != (typed := self._field.value.strip()):
            self.searched = typed
            self.rows.action_jump(0)
            self.expire()

    @on(LongList.Starved)
    def _starved(self) -> None:
        self.expire()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "search":
            return not self._field.has_focus
        return action != "end_search" or self._field.display

    def action_search(self) -> None:
        self._field.display = True
        self.screen.set_focus(self._field)

    def action_end_search(self) -> None:
        self._stop_searching()
        self.rows.clear()
        self.expire()
