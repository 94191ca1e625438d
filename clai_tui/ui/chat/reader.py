"""A scrolling view of entries that draws only those in view.

Its position is an entry and a line in it, not an offset from the top, so no other entry's height is needed.
"""

from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, ClassVar, NamedTuple, cast

from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.binding import BindingType
from textual.cache import LRUCache
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from clai_tui.ui.actions import bindings
from clai_tui.ui.chat.entries import Entry

if TYPE_CHECKING:
    from clai_tui.ui.app import ClaiApp

_WHEEL_LINES = 3


class Place(NamedTuple):
    entry: int
    line: int


class Reader(Widget, can_focus=True):
    ALLOW_SELECT = False
    BINDINGS: ClassVar[list[BindingType]] = bindings("Reading")
    DEFAULT_CSS = "Reader { height: 1fr; padding: 0 1; }"

    def __init__(self, *, follows: bool) -> None:
        super().__init__()
        self.entries: list[Entry] = []
        self.cursor: str | None = None
        self._follows = follows
        self._top: Place | None = None if follows else Place(0, 0)
        self._places: list[Place] = []
        self._width = 0
        self._ground = Style()
        self._strips: list[Strip] = []
        self._drawn: LRUCache[str, tuple[Entry, int, list[Strip]]] = LRUCache(400)

    def on_mount(self) -> None:
        cast("ClaiApp", self.app).link.restyled.subscribe(self, self._restyle)

    def _restyle(self, _: None) -> None:
        self._drawn.clear()
        self._lay_out()

    @property
    def following(self) -> bool:
        return self._top is None

    @property
    def selected(self) -> Entry | None:
        in_view = (self.entries[place.entry] for place in self._places)
        return next((entry for entry in in_view if entry.key == self.cursor), None)

    def show(self, entries: list[Entry]) -> None:
        if self._top and self.entries and entries:
            index, key = self._top.entry, self.entries[self._top.entry].key
            if index >= len(entries) or entries[index].key != key:
                index = next((i for i, e in enumerate(entries) if e.key == key), min(index, len(entries) - 1))
            self._top = Place(index, self._top.line)
        elif self._follows:
            self._top = None
        self.entries = entries
        self._lay_out()

    def hold_still(self) -> None:
        """Stop following, so that what is about to expand grows downwards."""
        if self._places:
            self._top = self._places[0]

    def moved(self, first_entry: int) -> None:
        """Called with the index of the first entry in view, whenever that may have changed."""

    def reached_top(self) -> None:
        """Called when a person scrolls up to the first line, or tries to go beyond."""

    # Drawing

    def _lines(self, index: int) -> list[Strip]:
        entry, width = self.entries[index], self._width
        drawn = self._drawn.get(entry.key)
        if drawn is None or drawn[1] != width or not (drawn[0] is entry or drawn[0].looks_like(entry)):
            self._drawn.discard(entry.key)
            drawn = self._drawn[entry.key] = entry, width, self._draw(entry, width)
        return drawn[2]

    def _draw(self, entry: Entry, width: int) -> list[Strip]:
        console = self.app.console
        gutter = Segment(entry.gutter[0], console.get_style(entry.gutter[1] or "none"))
        inner = max(width - gutter.cell_length, 8)
        options = console.options.update(width=inner, height=None)
        lines = console.render_lines(entry.draw(inner, *entry.arguments), options)
        return [Strip([gutter, *line]).adjust_cell_length(width) for line in lines]

    def _after(self, start: Place) -> Iterator[Place]:
        """From `start` on."""
        for index in range(start.entry, len(self.entries)):
            for line in range(start.line if index == start.entry else 0, len(self._lines(index))):
                yield Place(index, line)

    def _before(self, end: Place) -> Iterator[Place]:
        """Upwards, from the line above `end`."""
        yield from (Place(end.entry, line) for line in reversed(range(end.line)))
        for index in reversed(range(end.entry)):
            yield from (Place(index, line) for line in reversed(range(len(self._lines(index)))))

    def _lay_out(self) -> None:
        self._width, height = self.size
        if not height:
            self._places = []
            return
        places = list(islice(self._after(self._top), height + 1)) if self._top else []
        if len(places) <= height:
            places = list(islice(self._before(Place(len(self.entries), 0)), height))[::-1]
            self._top = None if self._follows else places[0] if places else Place(0, 0)
        self._places = places[:height]
        self._paint()
        self.moved(self._places[0].entry if places else 0)

    def _paint(self) -> None:
        strips, before = self._marked_strips(), self._strips
        changed = [y for y in range(max(len(strips), len(before))) if strips[y : y + 1] != before[y : y + 1]]
        if changed:
            self.refresh(Region(0, changed[0], self._width, changed[-1] - changed[0] + 1))
        self._strips = strips

    def _marked_strips(self) -> list[Strip]:
        cursor = self.cursor if self.has_focus else None
        highlight = self.app.console.get_style("selected")
        strips = []
        for index, line in self._places:
            strip = self._lines(index)[line]
            strips.append(strip.apply_style(highlight) if self.entries[index].key == cursor else strip)
        return strips

    def render_lines(self, crop: Region) -> list[Strip]:
        self._ground = self.rich_style  # too slow to work out for each line
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        strip = self._strips[y] if y < len(self._strips) else Strip.blank(self.size.width)
        return strip.apply_style(self._ground)

    def on_resize(self) -> None:
        self._lay_out()

    def watch_has_focus(self, focused: bool) -> None:
        super().watch_has_focus(focused)
        if focused and not self.selected:
            self.cursor = next(reversed(self._selectable()), None)
        self._lay_out()

    # Moving

    def _selectable(self) -> list[str]:
        in_view = (self.entries[place.entry] for place in self._places)
        return list(dict.fromkeys(entry.key for entry in in_view if entry.selectable))

    def _scroll(self, lines: int) -> None:
        if self._places:
            top = self._places[0]
            way = islice(self._after(top), lines + 1) if lines > 0 else islice(self._before(top), -lines)
            self._top = [top, *way][-1]
            if lines < 0 and self._top == Place(0, 0):
                self.reached_top()
            self._lay_out()

    def _select_next(self, direction: int) -> bool:
        keys = self._selectable()[::direction]
        ahead = keys[keys.index(self.cursor) + 1 :] if self.cursor in keys else keys
        if ahead:
            self.cursor = ahead[0]
        return bool(ahead)

    def action_step(self, direction: int) -> None:
        if not self._select_next(direction):
            self._scroll(direction)
            self._select_next(direction)
        self._paint()
        self.refresh_bindings()

    def action_page(self, direction: int) -> None:
        self._scroll(direction * max(1, self.size.height - 2))

    def action_top(self) -> None:
        self._top = Place(0, 0)
        self.reached_top()
        self._lay_out()

    def action_bottom(self) -> None:
        self._top = None
        self._lay_out()

    def on_mouse_scroll_up(self) -> None:
        self._scroll(-_WHEEL_LINES)

    def on_mouse_scroll_down(self) -> None:
        self._scroll(_WHEEL_LINES)

    def entry_at(self, event: events.MouseEvent) -> Entry | None:
        offset = event.get_content_offset(self)
        if offset is None or offset.y >= len(self._places):
            return None
        return self.entries[self._places[offset.y].entry]
