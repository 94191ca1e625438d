"""What is wrong with a settings file, and where."""

from collections.abc import Iterable
from pathlib import Path
from unicodedata import normalize

from clai_tui.config.pasted_keys import without_keys
from clai_tui.protocol.errors import UsageError
from clai_tui.protocol.plain_text import exact

KeyPath = tuple[str | int, ...]
"""The keys, and positions in lists, that lead to a value."""


class ConfigError(UsageError):
    def __init__(self, file: Path, line: int | None, message: str) -> None:
        self.file = file
        self.line = line
        self.message = exact(without_keys(message))
        super().__init__(f"{exact(str(file))}{f':{line}' if line else ''}: {self.message}")


def dotted(path: KeyPath) -> str:
    return ".".join(key for key in path if isinstance(key, str))


def closest(word: str, choices: Iterable[str]) -> str | None:
    from difflib import get_close_matches

    by_lower_case = {choice.lower(): choice for choice in choices}
    matches = get_close_matches(normalize("NFKC", word[:100]).lower(), by_lower_case, n=1, cutoff=0.65)
    return by_lower_case[matches[0]] if matches else None


def suggestion(word: str, choices: Iterable[str], otherwise: str = "") -> str:
    """The end of a message about the unknown `word`: the nearest choice, or else all, if they are few."""
    choices = list(choices)
    if near := closest(word, choices):
        return f'; did you mean "{near}"?'
    if 0 < len(choices) <= 30:
        return f"; choose from {', '.join(choices)}" + (f", or {otherwise}" if otherwise else "")
    return f"; {otherwise}" if otherwise else ""
