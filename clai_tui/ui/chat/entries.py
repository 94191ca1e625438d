"""The pieces a transcript or a document is made of. None is drawn until it is in view."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from rich.console import RenderableType
from rich.text import Text

from clai_tui.ui.chat.blocks import MOST_CHARACTERS, MOST_LINES, Block, split
from clai_tui.ui.look import passage

Gutter = tuple[str, str]
"""What starts each line, and its role."""

OUTPUT: Gutter = ("  │ ", "faint")


class Entry(NamedTuple):
    key: str
    draw: Callable[..., RenderableType]
    arguments: tuple[Any, ...]
    """For `draw`, after the width. An entry is drawn again only when they differ."""
    gutter: Gutter = ("", "")
    run: str = ""
    selectable: bool = False
    opens: str = ""
    """The helper's or step's run whose transcript it leads to."""
    source: Callable[[], str] | None = None
    """What copying it gives."""

    def looks_like(self, other: Entry) -> bool:
        return self[:4] == other[:4]


def draw_markdown(width: int, block: Block) -> RenderableType:
    from clai_tui.ui.chat.markdown import MarkdownBlock

    return MarkdownBlock(block)


def draw_text(width: int, text: str, role: str) -> Text:
    return passage(text, role)


def gap(key: str) -> Entry:
    return Entry(f"{key}:gap", draw_text, ("", ""))


def markdown_entries(key: str, text: str) -> Iterator[Entry]:
    for index, block in enumerate(split(text)):
        if block.source.strip():
            yield Entry(f"{key}:{index}", draw_markdown, (block,))


def text_entries(key: str, text: str, role: str = "", gutter: Gutter = ("", "")) -> Iterator[Entry]:
    lines = text.rstrip().splitlines()
    for first in range(0, len(lines), MOST_LINES):
        part = "\n".join(lines[first : first + MOST_LINES])
        size = 10 * MOST_CHARACTERS
        for start in range(0, len(part) or 1, size):
            yield Entry(f"{key}:{first}:{start}", draw_text, (part[start : start + size], role), gutter)
