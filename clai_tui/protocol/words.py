"""Text as searches see it: without case or accents, and in words also where a script has no spaces."""

import re
import unicodedata
from bisect import bisect_right
from functools import lru_cache

from clai_tui.protocol.plain_text import one_line

_NOT_ASCII = re.compile(r"[^\x01-\x7f]+")
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\ufe00-\ufe0f]")
# Thai and Lao, Myanmar, Khmer, CJK with kana, Hangul.
_UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\u9fff\uac00-\ud7af\U00020000-\U000323af]"
)
_STROKED = str.maketrans("øłđħ\u0131", "oldhi")
_EXCERPT = 200
_PIECE = 1000


@lru_cache(maxsize=8192)
def _fold_character(character: str) -> str:
    category = unicodedata.category(character)
    if category in ("Cc", "Cs"):
        return " "
    if category == "So" or _UNSPACED.match(character):
        return f" {character} "
    return _ACCENTS.sub("", unicodedata.normalize("NFD", character.casefold())).translate(_STROKED)


def fold(text: str) -> str:
    composed = unicodedata.normalize("NFKC", text)
    return _NOT_ASCII.sub(lambda found: "".join(map(_fold_character, found[0])), composed).lower()


def terms(query: str) -> list[str]:
    """Its words and "quoted phrases", folded. Punctuation alone is no term."""
    folded = (fold(phrase or word).strip() for phrase, word in re.findall(r'"([^"]*)"|([^\s"]+)', query))
    return [term for term in folded if any(c.isalnum() or unicodedata.category(c) == "So" for c in term)]


def match_expression(wanted: list[str]) -> str:
    """For FTS5. Each term is a string there, never syntax, and may be the start of a longer word."""
    return " ".join('"{}"*'.format(term.replace('"', '""')) for term in wanted)


def excerpt(text: str, wanted: list[str], length: int = _EXCERPT) -> str:
    """One line of the text, around the first term that it holds."""
    folded = fold(text)
    position = next((found for term in wanted if (found := folded.find(term)) >= 0), 0)
    if not text.isascii():  # folding changed its length
        position = _unfolded(text, position)
    start = max(position - length // 5, 0)
    return "…" * bool(start) + one_line(text[start:], length)


def _unfolded(text: str, position: int) -> int:
    """Where a position in the folded text is in the text itself."""
    for start in range(0, len(text), _PIECE):
        if position < (size := len(fold(piece := text[start : start + _PIECE]))):
            return start + bisect_right(range(len(piece)), position, key=lambda end: len(fold(piece[:end])))
        position -= size
    return len(text)
