"""Source code and patches as entries, highlighted in the theme's roles."""

import re
from collections.abc import Iterable, Iterator
from itertools import accumulate

from rich.cells import chop_cells
from rich.text import Text

from clai_tui.protocol.plain_text import printable
from clai_tui.ui.chat.entries import Entry

_LONGEST_PIECE = 2000
"""Longer lines are cut into pieces, and not highlighted: some lexers take quadratic time on them."""
_LINES_PER_ENTRY = 10
_ROLES = {
    "Token.Comment": "muted",
    "Token.Keyword": "accent",
    "Token.Operator.Word": "accent",
    "Token.Literal.String": "good",
    "Token.Literal.Number": "warning",
    "Token.Name.Tag": "primary",
    "Token.Name.Function": "primary",
    "Token.Name.Class": "primary",
    "Token.Name.Decorator": "warning",
    "Token.Name.Attribute": "busy",
    "Token.Name.Builtin": "busy",
    "Token.Generic.Heading": "primary",
    "Token.Generic.Subheading": "primary",
    "Token.Generic.Inserted": "good",
    "Token.Generic.Deleted": "error",
}
_PATCH_ROLES = {"+": "good", "-": "error", "@": "busy", "\\": "muted"}
_PATCH_HEADER = re.compile(r"\A((diff --git |index |--- |\+\+\+ |\w+ file mode 100644).*\n)*")
Line = list[tuple[str, str]]


def code_entries(text: str, *, numbered: bool, highlight_as: str = "") -> list[Entry]:
    """`highlight_as` is a file's name."""
    lines = _lines_of(text)
    coloured = _highlighted([line if len(line) <= _LONGEST_PIECE else "" for line in lines], highlight_as)
    return [
        *_grouped("code", (next(coloured, None) or line for line in lines), numbered * len(str(len(lines))))
    ]


def patch_entries(key: str, patch: str) -> Iterator[Entry]:
    """Without the lines that only name the file."""
    lines = filter(None, _lines_of(_PATCH_HEADER.sub("", patch)))
    return _grouped(key, ([(line, _PATCH_ROLES.get(line[0], ""))] for line in lines), 0)


def _lines_of(text: str) -> list[str]:
    return printable(text).removesuffix("\n").expandtabs(4).split("\n")


def _grouped(key: str, lines: Iterable[Line | str], digits: int) -> Iterator[Entry]:
    """Few entries for many short lines, and none that takes long to draw."""
    group: list[Line | str] = []
    first = 1
    for number, line in enumerate(lines, 1):
        text, role = (line, "") if isinstance(line, str) else line[0]
        is_long = len(text) > _LONGEST_PIECE
        if group and (is_long or len(group) == _LINES_PER_ENTRY):
            yield Entry(f"{key}:{first}", _draw_lines, (group, first, digits))
            group, first = [], number
        if not is_long:
            group.append(line)
            continue
        for start in range(0, len(text), _LONGEST_PIECE):
            piece = [[(text[start : start + _LONGEST_PIECE], role)]]
            yield Entry(f"{key}:{number}:{start}", _draw_lines, (piece, 0 if start else number, digits))
        first = number + 1
    if group:
        yield Entry(f"{key}:{first}", _draw_lines, (group, first, digits))


def _draw_lines(width: int, lines: list[Line | str], first: int, digits: int) -> Text:
    """Folded at the edge, not between words, so that no space is lost."""
    rows = []
    for number, parts in enumerate(lines, first):
        label = f"{number or '':>{digits}}  " if digits else ""
        line = Text(parts) if isinstance(parts, str) else Text.assemble(*parts)
        ends = accumulate(map(len, chop_cells(line.plain, max(width - len(label), 2))))
        for row in line.divide([*ends][:-1]):
            rows.append(Text.assemble((label, "faint"), row))
            label = " " * len(label)
    return Text("\n", no_wrap=True).join(rows)


def _highlighted(lines: list[str], name: str) -> Iterator[Line]:
    if not name:
        return
    from pygments.lexers import find_lexer_class_for_filename

    if (lexer := find_lexer_class_for_filename(name)) is None:
        return
    line: Line = []
    roles: dict[object, str] = {}
    for token, value in lexer(stripnl=False).get_tokens("\n".join(lines) + "\n"):
        if token not in roles:
            roles[token] = next((role for start, role in _ROLES.items() if str(token).startswith(start)), "")
        for index, part in enumerate(value.split("\n")):
            if index:
                yield line
                line = []
            if part:
                line.append((part, roles[token]))
