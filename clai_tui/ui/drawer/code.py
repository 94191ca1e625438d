"""Source code and patches as entries, highlighted in the theme's roles."""

import re
from collections.abc import Iterator
from itertools import accumulate

from rich.cells import chop_cells
from rich.text import Text

from clai_tui.protocol.plain_text import printable
from clai_tui.ui.chat.entries import Entry

_LONGEST_PIECE = 2000
"""Longer lines are cut into pieces, and not highlighted: some lexers take quadratic time on them."""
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
    lines = printable(text).removesuffix("\n").expandtabs(4).split("\n")
    digits = len(str(len(lines))) if numbered else 0
    coloured = _highlighted([line if len(line) <= _LONGEST_PIECE else "" for line in lines], highlight_as)
    entries = []
    for number, line in enumerate(lines, 1):
        parts = next(coloured, None)
        for start in range(0, len(line) or 1, _LONGEST_PIECE):
            label = f"{'' if start else number:>{digits}}  " if numbered else ""
            piece = parts or [(line[start : start + _LONGEST_PIECE], "")]
            entries.append(Entry(f"code:{number}:{start}", draw_line, (label, piece)))
    return entries


def patch_entries(key: str, patch: str) -> Iterator[Entry]:
    """Without the lines that only name the file."""
    for number, line in enumerate(printable(_PATCH_HEADER.sub("", patch)).expandtabs(4).split("\n")):
        for start in range(0, len(line), _LONGEST_PIECE):
            piece = [(line[start : start + _LONGEST_PIECE], _PATCH_ROLES.get(line[0], ""))]
            yield Entry(f"{key}:{number}:{start}", draw_line, ("", piece))


def draw_line(width: int, label: str, parts: Line) -> Text:
    """Folded at the edge, not between words, so that no space is lost."""
    line = Text.assemble(*parts)
    rows = line.divide([*accumulate(map(len, chop_cells(line.plain, max(width - len(label), 2))))][:-1])
    return Text.assemble((label, "faint"), Text("\n" + " " * len(label)).join(rows), no_wrap=True)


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
