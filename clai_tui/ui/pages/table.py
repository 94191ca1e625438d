"""A titled table that draws only the rows in view, and drops columns on a narrow screen."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.widgets import Static

from clai_tui.ui.drawer.long_list import LongList
from clai_tui.ui.look import line

_GAP = 2


class Column[T](NamedTuple):
    title: str
    cell: Callable[[T, int], Text]
    """From a row and the column's width."""
    width: int
    share: int = 0
    """Of the width that is left over."""
    needs: int = 0
    """The narrowest table that shows it."""
    align: Literal["left", "right"] = "left"


class TableRows[T](LongList[T]):
    DEFAULT_CSS = "TableRows { scrollbar-gutter: stable; scrollbar-size-vertical: 1; }"

    def __init__(
        self, draw: Callable[[T, int], Sequence[Text]], choose: Callable[[T], None], moved: Callable[[], None]
    ) -> None:
        super().__init__(draw, choose, 1)
        self._moved = moved
        self.opens = True

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return (self.opens or action != "select") and super().check_action(action, parameters)

    def _move_to(self, index: int) -> None:
        super()._move_to(index)
        self._moved()

    def on_click(self, event: events.Click) -> None:
        """The first click selects, and one on the selected row opens it."""
        event.prevent_default()
        if self._item(index := self.scroll_offset.y + event.y) is not None:
            self.action_select() if index == self._cursor else self._move_to(index)


class Table[T](Vertical):
    DEFAULT_CLASSES = "pane"
    DEFAULT_CSS = """
    Table { height: 1fr; }
    Table > .heading { height: 1; padding: 0 1; text-wrap: nowrap; text-overflow: clip; }
    Table > .note { padding: 0 1; }
    """

    def __init__(
        self,
        title: str,
        columns: Sequence[Column[T]],
        choose: Callable[[T], None],
        moved: Callable[[], None] = lambda: None,
        words: Callable[[T], str] = lambda _: "",
    ) -> None:
        """`words` gives what a filter looks for in a row."""
        super().__init__()
        self.rows = TableRows(self._draw, choose, moved)
        self.items: dict[str, T] = {}
        self.lead = Static(classes="note")
        """Above the columns."""
        self._columns, self._moved, self._words = columns, moved, words
        self._wanted: list[str] = []
        self._when_empty = Text("Reading…", "muted")
        self._heading, self._note = Static(classes="heading"), Static(self._when_empty, classes="note")
        self._heading.display = self.lead.display = False
        self._titles = ("", "")
        self.name_as(title)

    @property
    def selected(self) -> T | None:
        return self.rows.selected

    def compose(self) -> ComposeResult:
        yield from (self.lead, self._heading, self._note, self.rows)

    def name_as(self, title: str, subtitle: str = "") -> None:
        if (title, subtitle) != self._titles:
            self._titles = title, subtitle
            self.border_title, self.border_subtitle = line(title), line(subtitle) if subtitle else None

    def use(self, columns: Sequence[Column[T]]) -> None:
        """For rows of another kind, which `show` brings."""
        self._columns = columns
        self.clear()
        self.on_resize()

    def clear(self) -> None:
        self.show({}, Text("Reading…", "muted"))

    def show(self, items: dict[str, T], when_empty: Text, select: str | None = None) -> None:
        self.items, self._when_empty = items, when_empty
        self._list(select)

    def narrow(self, typed: str) -> None:
        if self._wanted != (wanted := typed.casefold().split()):
            self._wanted = wanted
            self._list()
            self.rows.action_jump(0)

    def _matches(self, item: T) -> bool:
        words = self._words(item).casefold()
        return all(word in words for word in self._wanted)

    def _list(self, select: str | None = None) -> None:
        before, items = self.selected, self.items
        if self._wanted:
            items = {key: item for key, item in items.items() if self._matches(item)}
        self.rows.show(items, 0, len(items), select)
        note = Text("Nothing matches the filter.", "muted") if self.items else self._when_empty
        if not items and note != self._note.content:
            self._note.update(note)
        self._heading.display, self._note.display = bool(items), not items
        if self.selected != before:
            self._moved()

    def _line(self, width: int, cell: Callable[[Column[T], int], Text]) -> Text:
        columns = [column for column in self._columns if column.needs <= width]
        spare = max(width + _GAP - sum(column.width + _GAP for column in columns), 0)
        shares, cells = sum(column.share for column in columns) or 1, []
        for column in columns:
            cells.append(text := cell(column, room := column.width + spare * column.share // shares))
            text.truncate(room, overflow="ellipsis")
            text.align(column.align, room)
        return Text(" " * _GAP, no_wrap=True).join(cells)

    def _draw(self, item: T, width: int) -> list[Text]:
        return [self._line(width, lambda column, room: column.cell(item, room))]

    def on_resize(self) -> None:
        width = self.size.width - 3  # the rows' margins and scrollbar
        self._heading.update(self._line(width, lambda column, _: Text(column.title.upper(), "muted")))
