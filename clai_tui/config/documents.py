"""The one way from a file's bytes to typed settings."""

import re
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec

from clai_tui.config.errors import ConfigError, KeyPath
from clai_tui.config.key_lines import KeyLines
from clai_tui.config.mistakes import Mistake, convert, find_mistakes
from clai_tui.config.models.values import Settings

BYTE_ORDER_MARK = "\ufeff"
MOST_ERRORS = 20


@dataclass(frozen=True, slots=True)
class Document[S: Settings]:
    file: Path
    text: str
    settings: S

    def errors(self, mistakes: Iterable[Mistake]) -> list[ConfigError]:
        return _locate(self.file, self.text, mistakes)


class InvalidFile(ConfigError):
    """Reads as the first of its `errors`."""

    def __init__(self, errors: list[ConfigError]) -> None:
        super().__init__(errors[0].file, errors[0].line, errors[0].message)
        self.errors = errors


def decode(file: Path, data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ConfigError(file, line, "this is not UTF-8 text; save the file as UTF-8") from None


def parse_toml(file: Path, text: str) -> dict[str, Any]:
    text = text.removeprefix(BYTE_ORDER_MARK)
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise _syntax_error(file, error) from None
    except RecursionError, ValueError:
        raise ConfigError(file, None, "a value is nested too deeply, or a number is too long") from None


def parse[S: Settings](file: Path, text: str, model: type[S]) -> Document[S]:
    table = parse_toml(file, text)
    try:
        return Document(file, text, convert(table, model))
    except msgspec.ValidationError:
        raise InvalidFile(_locate(file, text, find_mistakes(table, model))) from None


def value_at(table: Any, path: KeyPath) -> Any:
    for key in path:
        table = table.get(key) if isinstance(table, dict) else None
    return table


def _locate(file: Path, text: str, mistakes: Iterable[Mistake]) -> list[ConfigError]:
    first = list(islice(mistakes, MOST_ERRORS))
    if not first:
        return []
    lines = KeyLines(text.removeprefix(BYTE_ORDER_MARK))
    errors = [ConfigError(file, lines.line_of(path), message) for path, message in first]
    return sorted(errors, key=lambda error: error.line or 0)


def _syntax_error(file: Path, error: tomllib.TOMLDecodeError) -> ConfigError:
    """Never quotes the line, which may hold a pasted key."""
    cause, lines = error.msg, error.doc.rstrip().split("\n")
    number = min(error.lineno, len(lines))
    hint = _syntax_hint(cause, lines[number - 1], error.doc[error.pos : error.pos + 1].strip("\n"))
    return ConfigError(file, number, f"not valid TOML: {cause[:1].lower()}{cause[1:]}{hint}")


def _syntax_hint(cause: str, line: str, character: str) -> str:
    if character and character in "“”‘’„":
        return '; use straight quotes (")'
    if character == "\r":
        return "; end lines with LF or CRLF"
    if character and not character.isprintable() and character != "\t":
        return f"; remove the invisible character U+{ord(character):04X}"
    if re.search(r"=\s*(true|false|on|yes|no)\s*(#|$)", line, re.IGNORECASE):
        return "; write true or false, in lower case"
    if re.search(r"=\s*off\s*(#|$)", line, re.IGNORECASE):
        return '; write false for a switch, or "off" in quotes for a mode'
    if line.lstrip().startswith("```"):
        return "; remove the ``` lines that came with the pasted text"
    if line.lstrip().startswith(("//", ";")):
        return "; a comment starts with #"
    if "'\\n'" in cause or cause == "Unterminated string":
        return '; close the quotes, or use """ for several lines'
    if "\\" in cause or "hex value" in cause:
        return "; double the backslash, or use 'single quotes'"
    if "overwrite" in cause or "twice" in cause:
        return "; it is already set further up"
    if not character and ("inline table" in cause or cause.startswith("Invalid initial character")):
        return "; close { } on the same line, or use a [heading]"
    if character == "}" and cause.startswith("Invalid initial character"):
        return "; remove the comma before }"
    if "Expected '='" in cause:
        return "; write key = value"
    if cause == "Unclosed array":
        return "; a comma or ] is missing here or just above"
    if re.search(r"=\s*[-+]?\d+[,. ]\d[\d,. ]*(#|$)", line):
        return "; write a number like 1500 or 2.5"
    if cause.startswith(("Invalid value", "Expected newline")):
        return '; text goes in quotes, such as "15m"'
    return ""
