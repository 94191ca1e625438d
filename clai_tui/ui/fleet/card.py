"""One workspace, in five lines."""

from rich.console import Console
from rich.text import Text

from clai_tui.config.paths import SETTINGS_FOLDER
from clai_tui.protocol.fleet import Card
from clai_tui.ui.look import MARKS, fit, line, state
from clai_tui.ui.wording import Clock, spend

CARD_HEIGHT = 5
RECENT = 8


def draw_card(card: Card, width: int, selected: bool, clock: Clock, console: Console) -> list[Text]:
    top_left, top_right, bottom_left, bottom_right, across, side = "┏┓┗┛━┃" if selected else "╭╮╰╯─│"
    edge = "primary" if selected else MARKS[card.state].role if card.needs_attention else "faint"
    inner = width - 4

    def border(start: str, left: Text, right: Text, end: str) -> Text:
        middle = fit(_spaced(left), _spaced(right), width - 3, across, edge)
        return Text.assemble((start, edge), middle, (across + end, edge))

    def row(left: Text, right: Text) -> Text:
        return Text.assemble((side, edge), " ", fit(left, right, inner), " ", (side, edge))

    words = headline(card)
    first, *rest = words.wrap(console, inner, no_wrap=False, overflow="fold")
    second = Text(words.plain[len(first) :].lstrip() if rest else "", words.style)
    doing = Text.assemble(state(card.state), (f" ×{card.waiting}" if card.waiting > 1 else "", "warning"))
    return [
        border(top_left, _title(card, selected), doing, top_right),
        row(first, Text()),
        row(second, Text()),
        row(Text(_timing(card, clock), "muted"), recent(card)),
        border(bottom_left, warning(card), cost(card), bottom_right),
    ]


def _title(card: Card, selected: bool) -> Text:
    """In ASCII and without colour, the border alone would not show the selection."""
    marks = ("◆ " * card.unread, "primary"), ("★ " * card.starred, "warning")
    return Text.assemble(*marks, line(label(card), "badge" if selected else "bold"))


def label(card: Card) -> str:
    host, slash, name = card.name.rpartition("/")
    return f"{host}{slash}{name if card.title in ('', card.name) else card.title}"


def headline(card: Card) -> Text:
    words = card.headline.rpartition(f"/{SETTINGS_FOLDER}/")[2] if card.state == "broken" else card.headline
    if words:
        return line(words, "muted" if card.state == "quiet" else "")
    return Text("" if card.last_run_at or card.active_runs else "Nothing has run yet.", "muted")


def recent(card: Card) -> Text:
    return Text.assemble(*(MARKS[outcome] for outcome in card.recent[-RECENT:]))


def cost(card: Card) -> Text:
    return Text(spend(card.today), "muted") if card.today.tokens or card.today.cost_usd else Text()


def warning(card: Card, end: str = "") -> Text:
    return Text(f"unsandboxed{end}", "error") if card.unsandboxed else Text()


def next_run(card: Card, clock: Clock) -> str:
    if card.stale_since:
        return "stale"
    return clock.when(card.next_run_at) if card.next_run_at else "paused" if card.paused_schedules else ""


def _spaced(text: Text) -> Text:
    return Text.assemble(" ", text, " ") if text else text


def _timing(card: Card, clock: Clock) -> str:
    if card.stale_since:
        return f"stale since {clock.when(card.stale_since)}"
    paused = f"{card.paused_schedules} paused" if card.paused_schedules else ""
    if card.next_run_at:
        return ", ".join(filter(None, (f"next {clock.when(card.next_run_at)}", paused)))
    if paused:
        return paused
    return f"last {clock.when(card.last_run_at)}" if card.last_run_at else ""
