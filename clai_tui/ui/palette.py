"""Everything that can be done from here, and everywhere one can go, found by typing."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import ClassVar, NamedTuple

from rich.text import Text
from textual import on
from textual.binding import BindingType
from textual.widget import Widget
from textual.widgets import Input, Static

from clai_tui.config.models.ui import THEMES
from clai_tui.protocol.commands import Change, EditSettings, SettingsFile
from clai_tui.ui.actions import ACTIONS, bindings, key_name, keys_of
from clai_tui.ui.keymap import Available
from clai_tui.ui.link import Link, Place
from clai_tui.ui.look import MARKS, fit, line
from clai_tui.ui.rows import Rows
from clai_tui.ui.settings import SECTIONS, WORKSPACE_SECTIONS
from clai_tui.ui.settings.entries import TextField
from clai_tui.ui.window import Window

_MOST_SHOWN = 60
_MOVES = {"up", "down", "left", "right", "pageup", "pagedown", "home", "end", "tab", "shift+tab"}
_PAGES: tuple[tuple[Place, str], ...] = (
    ("fleet", "Go to the Fleet"),
    ("inbox", "Open the inbox"),
    ("schedules", "Open the schedules page"),
    ("usage", "Open the usage page"),
    ("pipelines", "Open the pipelines page"),
    ("settings", "Open the settings"),
)


class Item(NamedTuple):
    words: str
    note: Text
    run: Callable[[], object]
    also: str = ""
    """More words that find it; the first is its short name."""


def open_palette(link: Link, available: list[Available]) -> None:
    items = [*_commands(available), *_places(link, available), *_workspaces(link), *_looks(link)]

    def chosen(item: Item | None) -> None:
        if item:
            link.app.call_later(item.run)
            link.hold_keys_for(link.app)

    link.app.push_screen(Palette(items), chosen)


def matching(items: Sequence[Item], typed: str) -> list[int]:
    """The places of the items that hold every word typed, best first."""
    words, ranked = typed.casefold().split(), []
    phrase = " ".join(words)
    for place, item in enumerate(items):
        title, also = item.words.casefold(), item.also.casefold()
        text = f" {title} {also}"
        if all(word in text for word in words):
            exact = bool(words) and phrase in (title, also.partition("\n")[0])
            starts = all(f" {word}" in text for word in words)
            ranked.append((not exact, not title.startswith(phrase), not starts, place))
    return [rank[-1] for rank in sorted(ranked)]


class Palette(Window[Item]):
    AUTO_FOCUS = "TextField"
    BINDINGS: ClassVar[list[BindingType]] = bindings("Palette")
    DEFAULT_CLASSES = "dialog"
    DEFAULT_CSS = """
    Palette.dialog { align: center top; }
    Palette.dialog > #frame { padding: 0 1; margin-top: 2; }
    Palette Rows { height: auto; max-height: 16; margin-top: 1; scrollbar-gutter: stable; }
    Palette Rows > .option-list--option-highlighted { background: $panel; }
    Palette #none { padding: 0 1; }
    """

    def __init__(self, items: list[Item]) -> None:
        super().__init__("Commands and places")
        self._items = items
        self._field = TextField(placeholder="Type a command, a workspace, a page or a setting")
        self._rows = Rows()
        self._rows.can_focus = False
        self._none = Static(Text("Nothing matches. Try fewer letters.", "muted"), id="none")

    def contents(self) -> Iterable[Widget]:
        yield from (self._field, self._rows, self._none)

    def on_mount(self) -> None:
        self._narrow()

    @on(Input.Changed)
    def _narrow(self) -> None:
        width = min(self.app.size.width, 76) - 7
        found = matching(self._items, self._field.value)[:_MOST_SHOWN]
        self._rows.show({str(i): fit(line(self._items[i].words), self._items[i].note, width) for i in found})
        self._rows.highlighted = 0 if found else None
        self._none.display = not found

    def action_move(self, step: int) -> None:
        (self._rows.action_cursor_down if step > 0 else self._rows.action_cursor_up)()

    @on(Rows.OptionSelected)
    def action_choose(self) -> None:
        if self._rows.selected is not None and self.is_active:
            self.dismiss(self._items[int(self._rows.selected)])


def _commands(available: list[Available]) -> Iterator[Item]:
    by_id = {each.id: each for each in available}
    for scope in dict.fromkeys(each.scope for each in available):
        for action in ACTIONS[scope]:
            each = by_id.get(f"{scope}.{action.name}")
            if each and action.name != "app.palette" and action.keys.split(",")[0] not in _MOVES:
                keys = Text(" ".join(map(key_name, keys_of(each.id)[:2])), "key")
                yield Item(action.help, keys, each.run, f"{action.label}\n{action.setting}")


def _places(link: Link, available: list[Available]) -> Iterator[Item]:
    def go(place: Place, section: str | None = None) -> None:
        link.close_windows()
        link.go(place, section=section)

    if not any(each.scope == "Main screen" for each in available):
        yield from (Item(words, Text("page", "muted"), partial(go, page), page) for page, words in _PAGES)
    for name, title in SECTIONS.items():
        yield Item(f"Settings: {title}", Text(), partial(go, "settings", name), f"{title}\n{name}")
    for name, title in WORKSPACE_SECTIONS.items() if link.fleet.cards else ():
        yield Item(f"Workspace settings: {title}", Text(), partial(go, "workspace_settings", name))


def _workspaces(link: Link) -> Iterator[Item]:
    notes = {state: Text.assemble(mark, (" workspace", "muted")) for state, mark in MARKS.items()}
    for card in link.fleet.ordered():
        words = card.name if card.title in ("", card.name) else f"{card.name}: {card.title}"
        yield Item(words, notes[card.state], partial(link.go, "chat", card.name), f"{card.name}\nworkspace")


def _looks(link: Link) -> Iterator[Item]:
    def save(key: str, value: object) -> None:
        link.send(EditSettings(SettingsFile("config"), [Change(("ui", key), value)]))

    for theme in THEMES:
        note = Text("in use" if theme == link.ui.theme else "", "muted")
        yield Item(f"Theme: {theme}", note, partial(save, "theme", theme), theme)
    words = f"Switch ASCII mode {'off' if link.ui.ascii else 'on'}"
    yield Item(words, Text(), partial(save, "ascii", not link.ui.ascii))
