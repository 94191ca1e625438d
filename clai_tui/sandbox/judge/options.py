"""Reads a wrapper's options as getopt would."""

from collections.abc import Sequence

from msgspec import Struct

from clai_tui.sandbox.judge.limits import Unjudgeable
from clai_tui.sandbox.judge.words import Word


class Options(Struct, frozen=True):
    """Names, with spaces between them."""

    valued: str = ""
    flags: str = ""
    optional: str = ""
    """These take a value only in the same word."""


def read_options(words: Sequence[Word], index: int, known: Options) -> tuple[dict[str, Word], int]:
    """The options from `index` on with their values, and the place of the first word after them."""
    valued, optional = known.valued.split(), known.optional.split()
    flags = [*known.flags.split(), "--help", "--version"]
    given = {}
    while index < len(words) and words[index].text.startswith("-"):
        word = words[index]
        index += 1
        if word.text == "--":
            break
        if word.text.startswith("--"):
            name, equals, attached = word.text.partition("=")
            candidates = [(name, attached if equals else None)]
        else:
            letters = word.text[1:32]
            candidates = [(f"-{letter}", word.text[at:] or None) for at, letter in enumerate(letters, 2)]
        for name, value in candidates:
            if word.many or name not in (*valued, *optional, *flags):
                raise Unjudgeable(f"{words[0].text} has an option that the judge does not know")
            if name in valued and value is None and index < len(words):
                if words[index].many and words[index].text != "$(nproc)":
                    raise Unjudgeable(f"an argument of {words[0].text} may become several")
                given[name] = words[index]
                index += 1
            else:
                given[name] = Word(value or "", word.literal)
            if name not in flags:
                break
    return given, index
