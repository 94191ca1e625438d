"""The cards, of which only those in view are drawn."""

from typing import ClassVar

from rich.text import Text
from textual import events
from textual.binding import BindingType
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from clai_tui.protocol.fleet import Card
from clai_tui.ui.actions import bindings
from clai_tui.ui.fleet.card import CARD_HEIGHT, draw_card
from clai_tui.ui.link import Link
from clai_tui.ui.look import hint

_NARROWEST_CARD = 36


class FleetGrid(ScrollView, can_focus=True):
    ALLOW_SELECT = False
    BINDINGS: ClassVar[list[BindingType]] = bindings("Fleet")
    DEFAULT_CSS = "FleetGrid { overflow-x: hidden; scrollbar-gutter: stable; }"

    class Selected(Message):
        pass

    class Opened(Message):
        pass

    def __init__(self, link: Link) -> None:
        super().__init__()
        self._link = link
        self._cards: list[Card] = []
        self._place = 0
        self._drawn: dict[str, tuple[object, list[Strip]]] = {}
        self.selected: str | None = None

    @property
    def _columns(self) -> int:
        return max(1, self.scrollable_content_region.width // _NARROWEST_CARD)

    @property
    def _card_width(self) -> int:
        return max(12, self.scrollable_content_region.width // self._columns)

    def on_mount(self) -> None:
        self._link.changed.subscribe(self, self._update)
        self._update(None)

    def on_resize(self) -> None:
        self._measure()
        self._reveal()

    def select(self, name: str) -> None:
        self._update(None)
        names = [card.name for card in self._cards]
        if name in names:
            self._select_place(names.index(name))

    def _update(self, _: None) -> None:
        before, self._cards = self._cards, self._link.fleet.ordered()
        names = [card.name for card in self._cards]
        self._measure()
        if self.selected not in names:
            self._select_place(self._place)
        elif names.index(self.selected) != self._place:
            self._select_place(names.index(self.selected))
        if len(before) != len(self._cards) or not before:
            self.refresh()
        else:
            for place, (old, new) in enumerate(zip(before, self._cards, strict=True)):
                if old is not new and old != new:
                    self._repaint(place)

    def _measure(self) -> None:
        self.virtual_size = Size(0, -(-len(self._cards) // self._columns) * CARD_HEIGHT)

    def _region_of(self, place: int) -> Region:
        row, column = divmod(place, self._columns)
        return Region(column * self._card_width, row * CARD_HEIGHT, self._card_width, CARD_HEIGHT)

    def _repaint(self, place: int) -> None:
        if region := self._region_of(place).translate(-self.scroll_offset).intersection(self.size.region):
            self.refresh(region)

    def _reveal(self) -> None:
        if self.size:
            self.scroll_to_region(self._region_of(self._place), animate=False, x_axis=False, immediate=True)

    def _select_place(self, place: int) -> None:
        self._repaint(self._place)
        self._place = max(0, min(place, len(self._cards) - 1))
        self._repaint(self._place)
        self._reveal()
        name = self._cards[self._place].name if self._cards else None
        if name != self.selected:
            self.selected = name
            self.post_message(self.Selected())

    def render_line(self, y: int) -> Strip:
        width = self.size.width
        if not self._cards:
            return self._strip(self._welcome(y)).adjust_cell_length(width, self.rich_style)
        row, offset = divmod(y + self.scroll_offset.y, CARD_HEIGHT)
        cards = self._cards[row * self._columns : (row + 1) * self._columns]
        return Strip.join(self._lines(card)[offset] for card in cards).adjust_cell_length(
            width, self.rich_style
        )

    def _lines(self, card: Card) -> list[Strip]:
        clock, selected = self._link.clock, card.name == self.selected
        version = (card, self._card_width, selected, clock.now().date())
        if card.name not in self._drawn or self._drawn[card.name][0] != version:
            if len(self._drawn) > 200:
                self._drawn.clear()
            lines = draw_card(card, self._card_width, selected, clock, self.app.console)
            self._drawn[card.name] = version, [self._strip(text) for text in lines]
        return self._drawn[card.name][1]

    def _strip(self, text: Text) -> Strip:
        return Strip(text.render(self.app.console)).apply_style(self.rich_style)

    def _welcome(self, y: int) -> Text:
        lines = [Text("Connecting…", "muted")]
        if self._link.fleet.status:
            lines = [
                Text("No workspaces yet", "bold"),
                Text(),
                Text("A workspace is a folder with an agent, its team and its schedules.", "muted"),
                hint("new_workspace", "create one"),
            ]
        index = y - (self.size.height - len(lines)) // 2
        text = lines[index] if 0 <= index < len(lines) else Text()
        return Text.assemble(" " * ((self.size.width - text.cell_len) // 2), text)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "open" or self.selected is not None

    def action_move(self, across: int, down: int) -> None:
        row = self._place // self._columns + down
        if 0 <= row <= (len(self._cards) - 1) // self._columns:
            self._select_place(self._place + across + down * self._columns)

    def action_page(self, direction: int) -> None:
        self._select_place(self._place + direction * self._columns * max(1, self.size.height // CARD_HEIGHT))

    def action_jump(self, place: int) -> None:
        self._select_place(place % max(1, len(self._cards)))

    def action_open(self) -> None:
        self.post_message(self.Opened())

    def on_click(self, event: events.Click) -> None:
        row = (event.y + self.scroll_offset.y) // CARD_HEIGHT
        place = row * self._columns + min(event.x // self._card_width, self._columns - 1)
        if place < len(self._cards):
            self._select_place(place)
            if event.chain > 1:
                self.action_open()
