"""Text for a terminal, and the one sanitiser between outside text and it."""

import re

_HIDDEN = r"\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff"
_ESCAPE_SEQUENCE = r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)"


def printable(text: str) -> str:
    """Text to read: escape sequences and control characters go, line breaks and tabs stay."""
    if text.isprintable():  # nearly every cell of a table with thousands of rows
        return text
    return re.sub(f"{_ESCAPE_SEQUENCE}|[{_HIDDEN}]", "", text.replace("\r\n", "\n").replace("\r", "\n"))


def exact(text: str) -> str:
    """Text to approve: nothing goes, and whatever would be invisible is spelled out."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def storable(text: str) -> str:
    """File names that are not UTF-8 reach us as lone surrogates, which neither JSON nor SQLite takes."""
    return text.encode(errors="replace").decode()


def valid_text(text: str) -> str:
    """Escapes in JSON and YAML spell an emoji as two surrogates. Pairs are joined, and halves replaced."""
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def one_line(text: str, limit: int = 200) -> str:
    line = " ".join(printable(text.lstrip()[: limit * 4]).split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def dollars(value: float) -> str:
    """Fractions of a cent show only below a dollar."""
    return f"${value:,.2f}" if round(value, 2) == value or value >= 1 else f"${value:.4f}"
