"""The only way out to the terminal: results on stdout, all else on stderr, and all of it sanitised."""

import json
import os
import sys
from collections.abc import Iterable, Sequence

import click
import msgspec

from clai_tui.protocol.plain_text import one_line, printable

DIM = "bright_black"
_STATE_COLOURS = {
    **dict.fromkeys(("ok", "allowed", "approved", "answered"), "green"),
    **dict.fromkeys(("waiting", "warning", "warnings", "alert", "paused", "missed", "expired"), "yellow"),
    **dict.fromkeys(("failed", "blocked", "broken", "error", "denied", "invalid"), "red"),
    "running": "cyan",
}
_STATE_COLUMNS = ("STATE", "STATUS", "DECISION", "OUTCOME")
_NARROWEST_LAST_COLUMN = 30


def colour_of(state: str) -> str | None:
    return _STATE_COLOURS.get(state)


def _paint(text: str, colour: str | None) -> str:
    return click.style(text, fg=colour) if colour and not os.environ.get("NO_COLOR") else text


def out(text: str = "", colour: str | None = None, end: str = "\n") -> None:
    click.echo(_paint(printable(text), colour) + end, nl=False)


def say(text: str, colour: str | None = None) -> None:
    click.echo(_paint(printable(text), colour), err=True)


def print_json(value: object, indent: int | None = 2) -> None:
    # ASCII only, so that no control character reaches a terminal and none is lost.
    click.echo(json.dumps(msgspec.to_builtins(value), indent=indent))


def result(as_json: bool, value: object, text: str) -> None:
    if as_json:
        print_json(value)
    else:
        out(text)


def table(headers: Sequence[str], rows: Iterable[Sequence[object]], empty: str) -> None:
    """One line a row. On a terminal the last column is cut to fit."""
    cells = [[one_line("" if cell is None else str(cell), 1000) or "-" for cell in row] for row in rows]
    if not cells:
        say(empty)
        return
    *first, last = map(list, zip(headers, *cells, strict=True))
    columns = [_padded(column) for column in first]
    if sys.stdout.isatty() and (whole := os.get_terminal_size().columns):
        room = max(whole - sum(len(column[0]) + 2 for column in columns), _NARROWEST_LAST_COLUMN)
        last = [_cut(cell, room) for cell in last]
    for column in (column for column in columns if column[0].rstrip() in _STATE_COLUMNS):
        column[:] = [_paint(cell, colour_of(cell.rstrip())) for cell in column]
    click.echo("\n".join(map("  ".join, zip(*columns, last, strict=True))))


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _padded(column: list[str]) -> list[str]:
    widths = list(map(_width, column))
    widest = max(widths)
    return [cell + " " * (widest - width) for cell, width in zip(column, widths, strict=True)]


def _cut(text: str, room: int) -> str:
    if _width(text) <= room:
        return text
    from rich.cells import set_cell_size

    return set_cell_size(text, room - 1) + "…"


def fields(pairs: Iterable[tuple[str, object]]) -> None:
    """Labelled values, without the empty ones."""
    shown = [(label, value) for label, value in pairs if value not in (None, "")]
    width = max(len(label) for label, _ in shown)
    for label, value in shown:
        out(f"{label:{width}}  " + str(value).replace("\n", "\n" + " " * (width + 2)))


def examples(*lines: str) -> str:
    """An epilog for `--help` that click does not rewrap."""
    return "\b\nExamples:\n" + "\n".join(f"  {line}" for line in lines)


def share_examples(group: click.Command, path: str) -> None:
    """A subcommand without examples shows those of its group that are about it."""
    lines = [line.strip() for line in (group.epilog or "").splitlines()]
    for name, command in getattr(group, "commands", {}).items():
        if not command.epilog and (own := [line for line in lines if f"{path} {name} " in f"{line} "]):
            command.epilog = examples(*own)
        share_examples(command, f"{path} {name}")
