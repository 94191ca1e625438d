"""A shell word, as far as it is known before the shell expands it."""

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct
from tree_sitter import Node

_GAP = "\0"
_ANSI_C_ESCAPE = re.compile(r"\\(?:x[0-9a-fA-F]{1,2}|u[0-9a-fA-F]{1,4}|U[0-9a-fA-F]{1,8}|[0-7]{1,3}|.)", re.S)
_ANSI_C_LETTERS = dict(zip("abeEfnrtv\\'\"?", "\a\b\x1b\x1b\f\n\r\t\v\\'\"?", strict=True))


class Word(Struct, frozen=True):
    text: str
    """Without quotes; expansions are left as written."""
    literal: bool = True
    head: str = ""
    """For a word that is not literal, what it is sure to start with."""
    tail: str = ""
    many: bool = False
    """It may become several words, as a glob does."""
    splits: bool = False
    """Those words may be anything, as with an unquoted variable."""

    def could_be(self, text: str) -> bool:
        if self.literal:
            return self.text == text
        return self.splits or (text.startswith(self.head) and text.endswith(self.tail))

    @property
    def is_option(self) -> bool:
        return self.text.startswith("-") and self.text != "-"

    @property
    def could_be_option(self) -> bool:
        return self.is_option or (not self.literal and (self.splits or not self.head))

    @property
    def program(self) -> str | None:
        """The file name that this word runs as a command, if that is known."""
        if self.literal:
            return self.text.rpartition("/")[2]
        return self.tail.rpartition("/")[2] if "/" in self.tail and not self.many else None


ANY_WORDS = Word("...", literal=False, many=True, splits=True)


def text_of(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def word_of(nodes: Sequence[Node]) -> Word:
    """Join nodes that touch each other into one word."""
    texts, known, bare = [], [], []
    splits = False
    for kind, text in _pieces(nodes):
        texts.append(text)
        known.append(text if kind in ("bare", "quoted") else _GAP)
        bare.append(text if kind == "bare" else "_" * len(known[-1]))
        splits |= kind == "split"
    text, pattern, unquoted = "".join(texts), "".join(known), "".join(bare)
    wild = _wild_span(unquoted)
    if wild:
        pattern = pattern[: wild[0]] + _GAP + pattern[wild[1] :]
    if unquoted.startswith("~"):
        _, slash, rest = pattern.partition("/")
        pattern = f"/{_GAP}/{rest}" if slash else _GAP
    if _GAP not in pattern:
        return Word(text)
    head, tail = pattern.partition(_GAP)[0], pattern.rpartition(_GAP)[2]
    return Word(text, False, head, tail, many=splits or bool(wild), splits=splits)


def _wild_span(unquoted: str) -> tuple[int, int] | None:
    """From the first to the last character that a glob or a brace expansion replaces."""
    spans = [(unquoted.find(mark), unquoted.rfind(mark) + 1) for mark in "*?" if mark in unquoted]
    for opening, closing in ("[]", "{}", "()"):
        start, end = unquoted.find(opening), unquoted.rfind(closing) + 1
        if 0 <= start < end and (opening != "{" or re.search(r",|\.\.", unquoted[start:end])):
            spans.append((start, end))
    return (min(start for start, _ in spans), max(end for _, end in spans)) if spans else None


def _pieces(nodes: Sequence[Node]) -> Iterator[tuple[str, str]]:
    for node in nodes:
        kind = node.type
        if kind in ("concatenation", "command_name", "variable_assignment"):
            yield from _pieces(node.children)
            continue
        text = text_of(node)
        if kind == "raw_string":
            yield "quoted", text[1:-1]
        elif kind == "ansi_c_string":
            value = _ANSI_C_ESCAPE.sub(_ansi_c_character, text[2:-1])
            yield ("unknown", text) if _GAP in value else ("quoted", value)
        elif kind == "string":
            yield from _string_pieces(node)
        elif kind in ("process_substitution", "arithmetic_expansion", "array", "subscript"):
            yield "unknown", text
        elif kind == "$" or (node.child_count and "$" in text):
            yield "split", text
        else:
            for index, piece in enumerate(re.split(r"\\(.)", text, flags=re.S)):
                yield "quoted" if index % 2 else "bare", piece


def _string_pieces(string: Node) -> Iterator[tuple[str, str]]:
    # Read the text between expansions from the source: the grammar's nodes leave out blanks.
    source, offset = string.text or b"", string.start_byte
    position = 1
    for child in string.named_children:
        if child.type != "string_content":
            yield "quoted", _unescape(source[position : child.start_byte - offset])
            text = text_of(child)
            lists = "@" in text and child.type != "command_substitution"
            yield "split" if lists else "unknown", text
            position = child.end_byte - offset
    yield "quoted", _unescape(source[position:-1])


def _unescape(quoted: bytes) -> str:
    return re.sub(rb'\\(?:([$`"\\])|\n)', rb"\1", quoted).decode(errors="replace")


def _ansi_c_character(match: re.Match[str]) -> str:
    escape = match[0][1:]
    if escape in _ANSI_C_LETTERS:
        return _ANSI_C_LETTERS[escape]
    if escape[0] in "01234567":
        code = int(escape, 8)
    elif len(escape) > 1:
        code = int(escape[1:], 16)
    else:
        return _GAP
    return chr(code) if code < 128 else _GAP
