"""The `---` block at the top of a Markdown file, as people write it, which is often not valid YAML.

Each key is read by itself, so that a slip in one spoils no other. Scalars stay text: `no` is not False.
"""

import re
from typing import Any

from msgspec import Struct

from clai_tui.protocol.plain_text import valid_text

LONGEST_BLOCK = 32_000
_OPENING = re.compile(r"\s*---[ \t]*\n")
_CLOSING = re.compile(r"^---[ \t]*$\n?", re.M)
_KEY = re.compile(r"""^["']?(\w[\w.-]*)["']?[ \t]*:(?!//)""", re.M)
_PLAIN_IN_QUOTES = re.compile(r'[ \t]*"([^"\\\n]*)"\s*')
"""As clai writes it, which needs no parser."""
_COMMENT = re.compile(r"^#.*|(?<=\s)#\s.*")


class FrontMatter(Struct, frozen=True):
    written: dict[str, str]
    """What follows each key's colon, by the key in lower case."""
    body: str

    def value(self, key: str) -> Any:
        """Text, or lists and tables of it. What YAML cannot read is text as it stands."""
        written = self.written.get(key, "")
        if plain := _PLAIN_IN_QUOTES.fullmatch(written):
            return plain[1]
        if written.lstrip(" \t").startswith(tuple("\n\"'[{|>")):
            import yaml

            class Loader(yaml.BaseLoader):
                def construct_scalar(self, node: Any) -> str:
                    return valid_text(super().construct_scalar(node))

            try:
                return yaml.load(f"key: {written}", Loader)["key"]
            except yaml.YAMLError, RecursionError, ValueError, OverflowError:
                pass
        return _as_it_stands(written)

    def text(self, key: str) -> str:
        """On one line, for a key that holds prose even if it looks like a list or a table."""
        value = self.value(key)
        return " ".join(value.split()) if isinstance(value, str) else _as_it_stands(self.written[key])


def split_front_matter(text: str) -> FrontMatter:
    """Without a block, all of `text` is the body. Raises `ValueError`."""
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    if not (opening := _OPENING.match(text)):
        return FrontMatter({}, text)
    if not (closing := _CLOSING.search(text, opening.end())):
        raise ValueError("the front matter has no closing --- line")
    if len(block := text[opening.end() : closing.start()]) > LONGEST_BLOCK:
        raise ValueError(f"the front matter is longer than {LONGEST_BLOCK:,} characters")
    from textwrap import dedent

    _, *parts = _KEY.split(dedent(block))
    written: dict[str, str] = {}
    for key, value in zip(parts[::2], parts[1::2], strict=True):
        written.setdefault(key.lower(), value)
    return FrontMatter(written, text[closing.end() :])


def _as_it_stands(written: str) -> str:
    text = " ".join(word for line in written.split("\n") for word in _COMMENT.sub("", line).split())
    text = re.sub(r"^[|>][+-]? ", "", text)
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "\"'" else text
