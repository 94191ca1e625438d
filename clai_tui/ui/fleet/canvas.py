"""Cards or a table's rows, of which only those in view are drawn, and the selection among them."""

from rich.style import Style
from rich.text import Text
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from clai_tui.protocol.fleet import Card
from clai_tui.ui.fleet.card import CARD_HEIGHT, draw_card
from clai_tui.ui.fleet.table import draw_headings, draw_row
from clai_tui.ui.link import Link

_NARROWEST_CARD = 36
_MOST_KEPT = 400


class Canvas(ScrollView):
    ALLOW_SELECT = False
    DEFAULT_CSS = "Canvas { overflow-x: hidden; scrollbar-gutter: stable; }"

    class Selected(Message):
        """Another workspace is selected, or the view changed."""

    def __init__(self, link: Link) -> None:
        super().__init__()
        self._link = link
        self._cards: list[Card] = []
        self._place = 0
        self._bar: Text | None = None
        self._width = 0
        self._ground = Style()
        self._drawn: dict[tuple[str, bool], tuple[Card, list[Strip]]] = {}
        self.selected: str | None = None
        self.as_table = False

    def empty_lines(self) -> list[Text]:
        raise NotImplementedError

    @property
    def _columns(self) -> int:
        return 1 if self.as_table else max(1, self._width // _NARROWEST_CARD)

    @property
    def _card_width(self) -> int:
        return max(12, self._width // self._columns)

    @property
    def _card_height(self) -> int:
        return 1 if self.as_table else CARD_HEIGHT

    @property
    def _fixed_lines(self) -> int:
        """The bar and the headings, which do not scroll."""
        return (self._bar is not None) + self.as_table

    def on_mount(self) -> None:
        self._link.restyled.subscribe(self, self._lay_out)

    def on_resize(self) -> None:
        self._width = self.scrollable_content_region.width
        self._lay_out()

    def _lay_out(self, _: None = None) -> None:
        self._drawn.clear()
        self._measure()
        self._reveal()
        self.refresh()

    def _show(self, cards: list[Card], bar: Text | None) -> None:
        before, self._cards = self._cards, cards
        bar_before, self._bar = self._bar, bar
        self._measure()
        place = self._place_of(self.selected)
        if place != self._place:
            self._select_place(self._place if place is None else place)
        if len(before) != len(cards) or not before or bar != bar_before:
            self.refresh()
            if (bar is None) != (bar_before is None):
                self._reveal()
            return
        first = self.scroll_offset.y // self._card_height * self._columns
        last = first + (self.size.height // self._card_height + 2) * self._columns
        for place in range(first, min(last, len(cards))):
            if before[place] != cards[place]:
                self._repaint(place)

    def _place_of(self, name: str | None) -> int | None:
        return next((place for place, card in enumerate(self._cards) if card.name == name), None)

    def _place_at(self, x: int, y: int) -> int | None:
        row = (y - self._fixed_lines + self.scroll_offset.y) // self._card_height
        place = row * self._columns + min(x // self._card_width, self._columns - 1)
        return place if y >= self._fixed_lines and place < len(self._cards) else None

    def _measure(self) -> None:
        rows = -(-len(self._cards) // self._columns)
        self.virtual_size = Size(0, rows * self._card_height + self._fixed_lines)

    def _region_of(self, place: int) -> Region:
        row, column = divmod(place, self._columns)
        width, height = self._card_width, self._card_height
        return Region(column * width, row * height + self._fixed_lines, width, height)

    def _repaint(self, place: int) -> None:
        if region := self._region_of(place).translate(-self.scroll_offset).intersection(self.size.region):
            self.refresh(region)

    def _reveal(self) -> None:
        if self.size:
            region = self._region_of(self._place).grow((self._fixed_lines, 0, 0, 0))
            self.scroll_to_region(region, animate=False, x_axis=False, immediate=True)

    def _select_place(self, place: int) -> None:
        self._repaint(self._place)
        self._place = max(0, min(place, len(self._cards) - 1))
        self._repaint(self._place)
        self._reveal()
        name = self._cards[self._place].name if self._cards else None
        if name != self.selected:
            self.selected = name
            self.post_message(self.Selected())

    def render_lines(self, crop: Region) -> list[Strip]:
        self._ground = self.rich_style  # too slow to work out for each line
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        if y == 0 and self._bar is not None:
            strip = self._strip(self._bar)
        elif not self._cards:
            strip = self._strip(self._centred(y))
        elif y < self._fixed_lines:
            strip = self._strip(draw_headings(self._card_width))
        else:
            row, offset = divmod(y - self._fixed_lines + self.scroll_offset.y, self._card_height)
            cards = self._cards[row * self._columns : (row + 1) * self._columns]
            strip = Strip.join(self._lines(card)[offset] for card in cards)
        return strip.adjust_cell_length(self.size.width, self._ground)

    def _lines(self, card: Card) -> list[Strip]:
        clock, width, selected = self._link.clock, self._card_width, card.name == self.selected
        key = card.name, selected
        if key not in self._drawn or self._drawn[key][0] != card:
            if len(self._drawn) > _MOST_KEPT:
                self._drawn.clear()
            if self.as_table:
                lines = [draw_row(card, width, selected, clock)]
            else:
                lines = draw_card(card, width, selected, clock, self.app.console)
            for text in lines[selected:] if card.stale_since else ():  # the selection stays legible
                text.stylize("muted")
            self._drawn[key] = card, [self._strip(text) for text in lines]
        return self._drawn[key][1]

    def _strip(self, text: Text) -> Strip:
        return Strip(text.render(self.app.console)).apply_style(self._ground)

    def _centred(self, y: int) -> Text:
        lines = self.empty_lines()
        index = y - (self.size.height - len(lines)) // 2
        text = lines[index] if 0 <= index < len(lines) else Text()
        return Text.assemble(" " * ((self.size.width - text.cell_len) // 2), text)
