"""A list of any length, of which only the rows near those in view are held."""

from collections.abc import Callable, Sequence
from typing import ClassVar

from rich.style import Style
from rich.text import Text
from textual import events
from textual.binding import BindingType
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from clai_tui.ui.actions import bindings

HELD_ROWS = 400


class LongList[T](ScrollView, can_focus=True):
    ALLOW_SELECT = False
    BINDINGS: ClassVar[list[BindingType]] = bindings("Lists", "Long lists")
    DEFAULT_CSS = "LongList { height: 1fr; overflow-x: hidden; overflow-y: auto; background: transparent; }"

    class Starved(Message):
        """Rows that are not held have come into view."""

    def __init__(
        self, draw: Callable[[T, int], Sequence[Text]], choose: Callable[[T], None], lines: int
    ) -> None:
        """`draw` gives a row's `lines` lines for a width."""
        super().__init__()
        self._draw = draw
        self._choose = choose
        self._lines = lines
        self._keys: list[str] = []
        self._items: list[T] = []
        self._first = self._total = self._cursor = self._width = 0
        self._ground = Style()

    @property
    def selected(self) -> T | None:
        return self._item(self._cursor)

    @property
    def wanted_offset(self) -> int:
        """Where the `HELD_ROWS` rows to read next should start."""
        return max(self._top + self._rows_in_view // 2 - HELD_ROWS // 2, 0)

    @property
    def _top(self) -> int:
        return self.scroll_offset.y // self._lines

    @property
    def _rows_in_view(self) -> int:
        return max(self.size.height // self._lines, 1)

    def _item(self, index: int) -> T | None:
        return self._items[index - self._first] if 0 <= index - self._first < len(self._items) else None

    def clear(self) -> None:
        self.show({}, 0, 0)

    def show(self, items: dict[str, T], offset: int, total: int, select: str | None = None) -> None:
        """The selection stays on its row, and that row at its height on the screen."""
        held = ([*items], [*items.values()], offset, total)
        if held == (self._keys, self._items, self._first, self._total) and not select:
            return
        key = self._keys[self._cursor - self._first] if self.selected is not None else None
        shrank, before = total < self._total, self._cursor
        self._keys, self._items, self._first, self._total = held
        self.virtual_size = Size(0, total * self._lines)
        if (key := select or key) in items:
            self._cursor = offset + self._keys.index(key)
        self._cursor = max(min(self._cursor, total - 1), 0)
        if select:
            self.call_after_refresh(self._move_to, self._cursor)
        elif self.scroll_y and self._cursor != before:
            self.scroll_to(y=self.scroll_y + (self._cursor - before) * self._lines, animate=False)
        if shrank and total and not items:
            self.post_message(self.Starved())
        self.refresh()
        self.refresh_bindings()

    def render_lines(self, crop: Region) -> list[Strip]:
        # Too slow to work out for each line.
        self._ground, self._width = self.rich_style, self.scrollable_content_region.width
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        width, console = self._width, self.app.console
        index, part = divmod(self.scroll_offset.y + y, self._lines)
        if (item := self._item(index)) is None:
            return Strip.blank(width, self._ground)
        text = Text.assemble(" ", self._draw(item, width - 2)[part])
        text.truncate(width - 1, overflow="ellipsis")
        strip = Strip(text.render(console)).adjust_cell_length(width)
        if index == self._cursor:
            strip = strip.apply_style(console.get_style("selected" if self.has_focus else "code"))
        return strip.apply_style(self._ground)

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        ahead = min(self._top + 2 * self._rows_in_view, self._total - 1)
        if self._total and None in (self._item(max(self._top - self._rows_in_view, 0)), self._item(ahead)):
            self.post_message(self.Starved())

    def _region_of(self, index: int) -> Region:
        return Region(0, index * self._lines, self.size.width, self._lines)

    def _move_to(self, index: int) -> None:
        self.refresh_lines(self._cursor * self._lines, self._lines)
        self._cursor = max(min(index, self._total - 1), 0)
        self.refresh_lines(self._cursor * self._lines, self._lines)
        self.scroll_to_region(self._region_of(self._cursor), animate=False, immediate=True, x_axis=False)
        self.refresh_bindings()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "select":
            return self.selected is not None
        return action not in ("scroll_left", "scroll_right")  # their keys are the owner's

    def action_cursor_up(self) -> None:
        self._move_to(self._cursor - 1)

    def action_cursor_down(self) -> None:
        self._move_to(self._cursor + 1)

    def action_page(self, direction: int) -> None:
        self._move_to(self._cursor + direction * self._rows_in_view)

    def action_jump(self, index: int) -> None:
        self._move_to(index % max(self._total, 1))

    def action_select(self) -> None:
        if (item := self.selected) is not None:
            self._choose(item)

    def on_click(self, event: events.Click) -> None:
        if self._item(index := (self.scroll_offset.y + event.y) // self._lines) is not None:
            self._move_to(index)
            self.action_select()
