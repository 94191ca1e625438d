"""Finds the line of a key in valid TOML. Neither tomllib nor tomlkit keeps positions."""

import re
import tomllib

from clai_tui.config.errors import KeyPath

_QUOTED = r""""(?:[^"\\]|\\.)*"|'[^']*'"""
_MULTILINE = r'"""(?:[^"\\]|\\.|"(?!""))*"{3,5}' + r"|'''.*?'{3,5}"
_KEY_PART = re.compile(rf"[ \t]*([\w-]+|{_QUOTED})[ \t]*")
_SCALAR = re.compile(rf"{_MULTILINE}|{_QUOTED}|[^,\]}}#\n]+", re.DOTALL)
_FILLER = re.compile(r"(?:[\s,]+|#[^\n]*)*")


class KeyLines:
    def __init__(self, text: str) -> None:
        self._text = text
        self._at = 0
        self._offsets: dict[KeyPath, int] = {}
        self._last_of_array: dict[KeyPath, int] = {}
        table: KeyPath = ()
        while first := self._next():
            if first == "[":
                table = self._header()
            else:
                self._pair(table)

    def line_of(self, path: KeyPath) -> int | None:
        """The line of `path` or, if it is not written, of the nearest table around it."""
        while path and path not in self._offsets:
            path = path[:-1]
        return self._text.count("\n", 0, self._offsets[path]) + 1 if path else None

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str]:
        match = pattern.match(self._text, self._at)
        assert match, "the text is valid TOML"
        self._at = match.end()
        return match

    def _next(self) -> str:
        self._take(_FILLER)
        return self._text[self._at : self._at + 1]

    def _key(self, path: KeyPath) -> KeyPath:
        """Reads a dotted key and the `=` or `]` after it."""
        while True:
            if path in self._last_of_array:
                path = (*path, self._last_of_array[path])
            part = self._take(_KEY_PART)[1]
            path = (*path, tomllib.loads(f"k={part}")["k"] if part[0] in "\"'" else part)
            self._offsets.setdefault(path, self._at)
            self._at += 1
            if self._text[self._at - 1] != ".":
                return path

    def _header(self) -> KeyPath:
        is_array = self._text.startswith("[[", self._at)
        self._at += 1 + is_array
        path = self._key(())
        if is_array:
            self._last_of_array[path] = self._last_of_array.get(path, -1) + 1
            path = (*path, self._last_of_array[path])
            self._at += 1
        self._offsets[path] = self._at - 1
        return path

    def _pair(self, table: KeyPath) -> None:
        self._value(self._key(table))

    def _value(self, path: KeyPath) -> None:
        first = self._next()
        self._offsets.setdefault(path, self._at)
        if first not in "[{":
            self._take(_SCALAR)
            return
        self._at += 1
        position = 0
        while self._next() not in "]}":
            if first == "{":
                self._pair(path)
            else:
                self._value((*path, position))
                position += 1
        self._at += 1
