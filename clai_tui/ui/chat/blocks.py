"""Markdown cut into blocks of bounded size, so that only those in view, or still growing, are parsed."""

import re
from typing import NamedTuple

MOST_LINES = 30
MOST_CHARACTERS = 2000
_FENCE = re.compile(r"\s*(`{3,}(?=[^`]*$)|~{3,})")
_ITEM = re.compile(r"([-*+]|\d+[.)])\s")
_TABLE_RULE = re.compile(r"\s*\|?\s*:?-+:?\s*\|[-:|\s]*$")


class Block(NamedTuple):
    source: str
    lead: str = ""
    """For a block cut from the middle of a code fence or a table: the lines that opened it."""
    continues: bool = False
    """Cut for size, so no blank line belongs before it."""


class Blocks:
    """However the text is split between calls of `feed`, the blocks are the same."""

    def __init__(self, text: str = "") -> None:
        self.finished: list[Block] = []
        self._lines: list[str] = []
        self._size = 0
        self._partial = ""
        self._lead = ""
        self._continues = False
        self._fence = ""
        self._opening = ""
        self.feed(text)

    @property
    def growing(self) -> Block:
        return Block("".join(self._lines) + self._partial, self._lead, self._continues)

    def feed(self, text: str) -> None:
        text, start = self._partial + text, 0
        while True:
            end = text.find("\n", start, start + MOST_CHARACTERS) + 1
            if not end:
                if len(text) - start < MOST_CHARACTERS:
                    break
                end = text.rfind(" ", start, start + MOST_CHARACTERS) + 1 or start + MOST_CHARACTERS
            self._add(text[start:end])
            start = end
        self._partial = text[start:]

    def _add(self, line: str) -> None:
        if not self._fence and self._starts_block(line):
            self._opening = ""
            self._cut(continues=False)
        elif len(self._lines) >= MOST_LINES or self._size >= MOST_CHARACTERS:
            self._cut(continues=True)
        fence = _FENCE.match(line)
        if self._fence:
            if fence and fence[1].startswith(self._fence) and line.strip() == fence[1]:
                self._fence = self._opening = ""
        elif fence:
            self._fence, self._opening = fence[1], line.lstrip()
        elif self._lines and _TABLE_RULE.match(line):
            self._opening = self._lines[-1] + line
        self._lines.append(line)
        self._size += len(line)

    def _starts_block(self, line: str) -> bool:
        if not self._lines or self._lines[-1].strip() or line[0].isspace():
            return False
        return not (_ITEM.match(line) and _ITEM.match(self._lines[0]))

    def _cut(self, continues: bool) -> None:
        self.finished.append(Block("".join(self._lines), self._lead, self._continues))
        self._lines, self._size, self._lead, self._continues = [], 0, self._opening, continues


def split(text: str) -> list[Block]:
    blocks = Blocks(text)
    return [*blocks.finished, blocks.growing]
