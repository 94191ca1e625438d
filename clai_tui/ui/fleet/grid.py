"""The Fleet's keys and clicks: moving, filtering, and what is done to the selected workspace."""

from functools import partial
from typing import ClassVar

from rich.text import Text
from textual import events
from textual.binding import BindingType
from textual.message import Message

from clai_tui.protocol.fleet import Card
from clai_tui.protocol.overview import StarWorkspace
from clai_tui.protocol.plain_text import one_line
from clai_tui.ui.actions import bindings
from clai_tui.ui.fleet.canvas import Canvas
from clai_tui.ui.link import Link
from clai_tui.ui.look import fit, hint, line

_LONGEST_FILTER = 100
_RIGHT_BUTTON = 3
_WHILE_TYPING = {"keep_filter", "erase", "erase_all"}
_NEED_A_CARD = {
    "open",
    "clear_flags",
    "run_now",
    "pause",
    "star",
    "rename",
    "fork",
    "move_to_host",
    "export",
    "delete",
}


def matches(card: Card, words: list[str]) -> bool:
    marks = f"{'starred' * card.starred} {'unread' * card.unread} {'flagged' * card.needs_attention}".split()
    named = f"{card.name} {card.title}".casefold()
    return all(word in named or word == card.state or word in marks for word in words)


class FleetGrid(Canvas, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = bindings("Filter", "Fleet")

    class Opened(Message):
        pass

    def __init__(self, link: Link) -> None:
        super().__init__(link)
        self._filter = ""
        self._typing = False
        self._any_flagged = False

    def on_mount(self) -> None:
        self._link.changed.subscribe(self, self._update)
        self._update()

    def on_resize(self) -> None:
        if self._bar is not None:
            self.call_later(self._update)

    def select(self, name: str) -> None:
        self._update()
        if self._place_of(name) is None and name in self._link.fleet.cards:
            self.action_clear_filter()
        if (place := self._place_of(name)) is not None:
            self._select_place(place)

    def _update(self, _: None = None, keep_selected: bool = True) -> None:
        """A selected card that stops matching stays: its chat may be in use."""
        cards, bar = self._link.fleet.ordered(), None
        if self._any_flagged != (flagged := bool(cards) and cards[0].needs_attention):
            self._any_flagged = flagged
            self.refresh_bindings()
        if self._filter or self._typing:
            words, kept = self._filter.casefold().split(), self.selected if keep_selected else None
            cards = [card for card in cards if card.name == kept or matches(card, words)]
            bar = self._filter_bar(len(cards))
        self._show(cards, bar)

    # The filter

    def _filter_bar(self, found: int) -> Text:
        typed = Text.assemble((" / ", "key"), self._filter, ("█" * self._typing, "primary"))
        if not self._filter:
            typed.append(" a name or a state", "muted")
        return fit(typed, Text(f"{found} of {len(self._link.fleet.cards)} ", "muted"), max(self._width, 12))

    def _set_filter(self, text: str, typing: bool) -> None:
        changed = text != self._filter
        self._filter, self._typing = text[:_LONGEST_FILTER], typing
        self._update(keep_selected=not changed)
        if changed and text:
            self._select_place(0)
        self.refresh_bindings()

    def check_consume_key(self, key: str, character: str | None) -> bool:
        return self._typing and character is not None and character.isprintable()

    def on_key(self, event: events.Key) -> None:
        if self.check_consume_key(event.key, event.character):
            event.stop().prevent_default()
            self._set_filter(f"{self._filter}{event.character}", typing=True)

    def on_paste(self, event: events.Paste) -> None:
        if self._typing:
            self._set_filter(self._filter + one_line(event.text, _LONGEST_FILTER), typing=True)

    def on_blur(self) -> None:
        if self._typing and self.app.app_focus:
            self.action_keep_filter()

    def action_filter(self) -> None:
        self._set_filter(self._filter, typing=True)

    def action_keep_filter(self) -> None:
        self._set_filter(self._filter, typing=False)

    def action_clear_filter(self) -> None:
        self._set_filter("", typing=False)

    def action_erase(self) -> None:
        self._set_filter(self._filter[:-1], typing=bool(self._filter))

    def action_erase_all(self) -> None:
        self._set_filter("", typing=True)

    def empty_lines(self) -> list[Text]:
        if not self._link.fleet.status:
            return [Text("Connecting…", "muted")]
        if self._link.fleet.cards:
            return [
                line(f"Nothing matches “{self._filter}”", "bold"),
                hint("clear_filter", "show all", "Fleet"),
            ]
        return [
            Text("No workspaces yet", "bold"),
            Text(),
            Text("A workspace is a folder with an agent, its team and its schedules.", "muted"),
            hint("new_workspace", "create one"),
        ]

    # Moving

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action in _WHILE_TYPING:
            return self._typing
        if action == "clear_filter":
            return self._bar is not None
        if self._typing:
            return action in ("move", "page", "jump")
        if action in _NEED_A_CARD:
            return self.selected is not None
        if action == "next_flagged":
            return self._any_flagged
        return action not in ("filter", "toggle_table") or bool(self._link.fleet.cards)

    def action_move(self, across: int, down: int) -> None:
        row = self._place // self._columns + down
        if 0 <= row <= (len(self._cards) - 1) // self._columns:
            self._select_place(self._place + across + down * self._columns)

    def action_page(self, direction: int) -> None:
        rows = max(1, (self.size.height - self._fixed_lines) // self._card_height)
        self._select_place(self._place + direction * self._columns * rows)

    def action_jump(self, place: int) -> None:
        self._select_place(place % max(1, len(self._cards)))

    def action_next_flagged(self) -> None:
        names = [card.name for card in self._link.fleet.ordered() if card.needs_attention]
        if names:
            self.select(names[(names.index(self.selected) + 1) % len(names) if self.selected in names else 0])

    def action_toggle_table(self) -> None:
        self.as_table = not self.as_table
        self._lay_out()
        self.post_message(self.Selected())

    def action_open(self) -> None:
        self.post_message(self.Opened())

    def on_click(self, event: events.Click) -> None:
        if (place := self._place_at(event.x, event.y)) is not None:
            self._select_place(place)
            if event.button == _RIGHT_BUTTON:
                self._link.go("palette")
            elif event.chain > 1:
                self.action_open()
        elif event.y == 0 and self._bar is not None:
            self.action_filter()

    # Managing. The forms are imported on first use.

    @property
    def _card(self) -> Card:
        return self._cards[self._place]

    def action_star(self) -> None:
        self._link.send(StarWorkspace(self._card.name, not self._card.starred))

    def action_clear_flags(self) -> None:
        from clai_tui.ui.fleet.operate import clear_flags

        self._link.attempt(partial(clear_flags, self._link, self._card))

    def action_run_now(self) -> None:
        from clai_tui.ui.fleet.operate import run_now

        self._link.attempt(partial(run_now, self._link, self._card.name))

    def action_pause(self) -> None:
        from clai_tui.ui.fleet.operate import pause

        self._link.attempt(partial(pause, self._link, self._card.name))

    def action_rename(self) -> None:
        from clai_tui.ui.fleet.manage import rename_workspace

        self._link.attempt(partial(rename_workspace, self._link, self._card.name))

    def action_move_to_host(self) -> None:
        from clai_tui.ui.fleet.relocate import move_workspace

        self._link.attempt(partial(move_workspace, self._link, self._card.name))

    def action_fork(self) -> None:
        from clai_tui.ui.fleet.manage import fork_workspace

        self._link.attempt(partial(fork_workspace, self._link, self._card.name))

    def action_export(self) -> None:
        from clai_tui.ui.fleet.manage import export_workspace

        self._link.attempt(partial(export_workspace, self._link, self._card.name))

    def action_import(self) -> None:
        from clai_tui.ui.fleet.manage import import_workspace

        self._link.attempt(partial(import_workspace, self._link))

    def action_delete(self) -> None:
        from clai_tui.ui.fleet.manage import delete_workspace

        self._link.attempt(partial(delete_workspace, self._link, self._card))

    def action_restore(self) -> None:
        from clai_tui.ui.fleet.manage import restore_workspace

        self._link.attempt(partial(restore_workspace, self._link))

    def action_problems(self) -> None:
        from clai_tui.ui.fleet.briefings import show_problems

        self._link.attempt(partial(show_problems, self._link))

    def action_since_you_left(self) -> None:
        from clai_tui.ui.fleet.briefings import show_absence

        self._link.attempt(partial(show_absence, self._link))
