"""One workspace, in five lines."""

from rich.console import Console
from rich.text import Text

from clai_tui.config.paths import SETTINGS_FOLDER
from clai_tui.protocol.fleet import Card
from clai_tui.ui.look import MARKS, fit, line, state
from clai_tui.ui.wording import Clock, spend

CARD_HEIGHT = 5
_RECENT = 8


def draw_card(card: Card, width: int, selected: bool, clock: Clock, console: Console) -> list[Text]:
    top_left, top_right, bottom_left, bottom_right, across, side = "┏┓┗┛━┃" if selected else "╭╮╰╯─│"
    edge = "primary" if selected else MARKS[card.state].role if card.needs_attention else "faint"
    inner = width - 4

    def border(start: str, left: Text, right: Text, end: str) -> Text:
        middle = fit(_spaced(left), _spaced(right), width - 3, across, edge)
        return Text.assemble((start, edge), middle, (across + end, edge))

    def row(left: Text, right: Text) -> Text:
        return Text.assemble((side, edge), " ", fit(left, right, inner), " ", (side, edge))

    title = line(card.title or card.name, "bold")
    if card.unread:
        title = Text.assemble(("◆ ", "primary"), title)
    words = card.headline.rpartition(f"/{SETTINGS_FOLDER}/")[2] if card.state == "broken" else card.headline
    headline = (
        line(words)
        if words
        else Text("" if card.last_run_at or card.active_runs else "Nothing has run yet.", "muted")
    )
    first, *rest = headline.wrap(console, inner, no_wrap=False, overflow="fold")
    second = headline[len(first) :] if rest else Text()
    second = Text(second.plain.lstrip(), headline.style)
    recent = Text.assemble(*(MARKS[outcome] for outcome in card.recent[-_RECENT:]))
    cost = Text(spend(card.today), "muted") if card.today.tokens or card.today.cost_usd else Text()
    label = Text("unsandboxed", "error") if card.unsandboxed else Text()
    return [
        border(top_left, title, state(card.state), top_right),
        row(first, Text()),
        row(second, Text()),
        row(Text(_next_run(card, clock), "muted"), recent),
        border(bottom_left, label, cost, bottom_right),
    ]


def _spaced(text: Text) -> Text:
    return Text.assemble(" ", text, " ") if text else text


def _next_run(card: Card, clock: Clock) -> str:
    paused = f"{card.paused_schedules} paused" if card.paused_schedules else ""
    if card.next_run_at:
        return ", ".join(filter(None, (f"next {clock.when(card.next_run_at)}", paused)))
    if paused:
        return paused
    return f"last {clock.when(card.last_run_at)}" if card.last_run_at else ""
