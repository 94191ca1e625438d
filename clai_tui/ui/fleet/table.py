"""One workspace, in one line. Columns go as the room does."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from rich.text import Text

from clai_tui.protocol.fleet import Card
from clai_tui.ui.fleet import card as parts
from clai_tui.ui.look import line, state
from clai_tui.ui.wording import Clock

_GAP = 2
_GUTTER = 3


class Column(NamedTuple):
    heading: str
    cell: Callable[[Card, Clock], Text]
    width: int
    """With 0, whatever is left."""
    needs: int = 0
    """The narrowest table that has it."""
    right: bool = False


_COLUMNS = (
    Column("WORKSPACE", lambda card, _: line(parts.label(card), "bold"), 18),
    Column("STATE", lambda card, _: state(card.state), 10),
    Column("RECENT", lambda card, _: parts.recent(card), parts.RECENT, 100),
    Column("NEXT RUN", lambda card, clock: Text(parts.next_run(card, clock), "muted"), 12, 70),
    Column("TODAY", lambda card, _: parts.cost(card), 9, 90, right=True),
    Column("LATEST", lambda card, _: Text.assemble(parts.warning(card, " "), parts.headline(card)), 0, 56),
)


@cache
def _columns(width: int) -> list[Column]:
    columns = [column for column in _COLUMNS if column.needs <= width]
    left = max(width - _GUTTER - sum(column.width + _GAP for column in columns), 0)
    return [column if column.width else column._replace(width=left) for column in columns]


def _joined(start: Text, cells: list[Text], width: int) -> Text:
    for cell, column in zip(cells, _columns(width), strict=True):
        cell.truncate(column.width, overflow="ellipsis")
        cell.align("right" if column.right else "left", column.width)
    row = Text.assemble(start, " ", Text(" " * _GAP).join(cells))
    row.truncate(width, overflow="crop", pad=True)
    return row


def draw_headings(width: int) -> Text:
    return _joined(Text(" " * _GUTTER), [Text(column.heading, "muted") for column in _columns(width)], width)


def draw_row(card: Card, width: int, selected: bool, clock: Clock) -> Text:
    cells = [column.cell(card, clock) for column in _columns(width)]
    marks = (selected, "▶", "primary"), (card.unread, "◆", "primary"), (card.starred, "★", "warning")
    row = _joined(Text.assemble(*((mark if on else " ", role) for on, mark, role in marks)), cells, width)
    if selected:
        row.stylize_before("selected")
    return row
