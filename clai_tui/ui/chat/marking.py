"""A reader in which text can be found and selected."""

from collections.abc import Iterator
from itertools import islice
from textwrap import dedent
from typing import NamedTuple

from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.strip import Strip

from clai_tui.ui.chat.entries import Entry, draw_markdown, draw_text
from clai_tui.ui.chat.lines import draw_chat_start, draw_header
from clai_tui.ui.chat.reader import Place, Reader

_LINE_END = 1 << 16
_SELECTED = Style(reverse=True)


class Spot(NamedTuple):
    """By its entry's key, since older entries may be paged in above it."""

    key: str
    line: int
    column: int = 0


def _may_hold(entry: Entry, words: str) -> bool:
    """Spares drawing what cannot match."""
    if entry.draw is draw_markdown:
        source = entry.arguments[0].source.lower()
        return all(word in source for word in words.split())
    if entry.draw is draw_text:
        return words in entry.arguments[0].lower()
    return entry.draw not in (draw_header, draw_chat_start)


def _styled(strip: Strip, start: int, end: int, style: Style) -> Strip:
    middle = Strip(Segment.apply_style(strip.crop(start, end), post_style=style))
    return Strip.join([strip.crop(0, start), middle, strip.crop(end)])


class MarkingReader(Reader):
    def __init__(self) -> None:
        super().__init__(follows=True)
        self.sought = ""
        """In lower case."""
        self._match: Spot | None = None
        self._anchor: Spot | None = None
        self._head: Spot | None = None
        self._by_lines = False
        self._pressed: Spot | None = None
        self.dragged = False
        """The last press of the mouse selected text, so it is no click."""

    def _place_of(self, spot: Spot | None) -> Place | None:
        if spot:
            for index in reversed(range(len(self.entries))):
                if self.entries[index].key == spot.key:
                    return Place(index, min(spot.line, max(len(self._lines(index)) - 1, 0)))
        return None

    def _spot_of(self, place: Place, column: int = 0) -> Spot:
        return Spot(self.entries[place.entry].key, place.line, column)

    def _marked_strips(self) -> list[Strip]:
        strips = super()._marked_strips()
        if self.sought:
            match, styles = self._place_of(self._match), self.app.console.get_style
            for y, place in enumerate(self._places):
                style, text = styles("badge" if place == match else "badge.warning"), strips[y].text.lower()
                at = text.find(self.sought)
                while at >= 0:
                    start = cell_len(text[:at])
                    strips[y] = _styled(strips[y], start, start + cell_len(self.sought), style)
                    at = text.find(self.sought, at + len(self.sought))
        if ends := self._ends():
            for y, place in enumerate(self._places):
                if ends[0][0] <= place <= ends[1][0]:
                    strips[y] = _styled(strips[y], *self._columns(place, ends), _SELECTED)
        return strips

    # Finding

    def seek(self, words: str) -> None:
        self.sought, self._match = words.lower(), None
        self._lay_out()

    def next_match(self, direction: int) -> bool:
        """Go to the next line that holds what is sought; at first, from the end."""
        here = self._place_of(self._match) or Place(len(self.entries), 0)
        for index in range(
            min(here.entry, len(self.entries) - 1), -1 if direction < 0 else len(self.entries), direction
        ):
            for place in list(self._matches_in(index))[::direction]:
                if place != here and (place < here) == (direction < 0):
                    self._match = self._spot_of(place)
                    self._bring_into_view(place, self.size.height // 2)
                    return True
        return False

    def _matches_in(self, index: int) -> Iterator[Place]:
        entry = self.entries[index]
        if self.sought and _may_hold(entry, self.sought):
            cut = len(entry.gutter[0])
            lines = [strip.text[cut:].lower().strip() for strip in self._lines(index)]
            for line, (text, below) in enumerate(zip(lines, [*lines[1:], ""], strict=False)):
                wrapped = (glue.join((text, below)).find(self.sought) for glue in (" ", ""))
                if any(0 <= at < len(text) for at in wrapped):
                    yield Place(index, line)

    def _bring_into_view(self, place: Place, lines_above: int) -> None:
        if place in self._places:
            self.hold_still()
            self._paint()
        else:
            self._top = [place, *islice(self._before(place), lines_above)][-1]
            self._lay_out()

    # Selecting

    @property
    def selecting(self) -> bool:
        return self._anchor is not None

    def _ends(self) -> list[tuple[Place, int]] | None:
        ends = [
            (place, spot.column)
            for spot in (self._anchor, self._head)
            if spot and (place := self._place_of(spot))
        ]
        return sorted(ends) if len(ends) == 2 else None

    def _columns(self, place: Place, ends: list[tuple[Place, int]]) -> tuple[int, int]:
        gutter = cell_len(self.entries[place.entry].gutter[0])
        start = ends[0][1] if place == ends[0][0] and not self._by_lines else 0
        end = ends[1][1] + 1 if place == ends[1][0] and not self._by_lines else _LINE_END
        return max(start, gutter), max(min(end, self._width), gutter)

    def take_selection(self) -> str:
        lines = []
        if ends := self._ends():
            for place in self._after(ends[0][0]):
                if place > ends[1][0]:
                    break
                lines.append(
                    self._lines(place.entry)[place.line].crop(*self._columns(place, ends)).text.rstrip()
                )
        self.unselect()
        return dedent("\n".join(lines))

    def unselect(self) -> None:
        self._anchor = self._head = None
        self._lay_out()

    def action_select_lines(self) -> None:
        """From the last line in view. Pressed again, from where the selection has got to."""
        if self._places:
            match = self._place_of(self._match)
            start = self._head or self._spot_of(
                match if match in self._places and match else self._places[-1]
            )
            self._anchor, self._head, self._by_lines = start, start, True
            self.hold_still()
            self._paint()
            self.refresh_bindings()

    def action_step(self, direction: int) -> None:
        if not (head := self._place_of(self._head)):
            super().action_step(direction)
            return
        way = self._before(head) if direction < 0 else self._after(head._replace(line=head.line + 1))
        if place := next(way, None):
            self._head = self._spot_of(place)
            self._bring_into_view(place, 0 if direction < 0 else self.size.height - 1)

    def _spot_at(self, event: events.MouseEvent) -> Spot:
        x, y = event.get_content_offset_capture(self)
        return self._spot_of(self._places[min(max(y, 0), len(self._places) - 1)], max(x, 0))

    def on_mouse_down(self, event: events.MouseDown) -> None:
        self.dragged = False
        if self._places and event.button == 1:
            self.unselect()
            self._pressed = self._spot_at(event)
            self.capture_mouse()

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self._pressed and self._places and (self.dragged or self._spot_at(event) != self._pressed):
            y = event.get_content_offset_capture(self).y
            self.hold_still()
            if not 0 <= y < self.size.height:
                self._scroll(-1 if y < 0 else 1)
            self._anchor, self._head, self._by_lines = self._pressed, self._spot_at(event), False
            self.dragged = True
            self._paint()

    def on_mouse_up(self) -> None:
        self.release_mouse()
        if self._pressed and self.dragged and (text := self.take_selection()):
            self.app.copy_to_clipboard(text)
        self._pressed = None
