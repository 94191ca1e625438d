"""A bracketed paste as one edit, whatever it holds."""

import re
from collections.abc import Iterable

from textual._xterm_parser import BRACKETED_PASTE_END, BRACKETED_PASTE_START, XTermParser
from textual.drivers import linux_driver
from textual.message import Message

from clai_tui.protocol.plain_text import printable

# With extended keys on, tmux and some terminals spell a pasted CR or LF as Enter, ctrl+m or ctrl+j.
_CR = re.compile(r"\x1b\[(?:13(?:;1)?u|109;5u|27;5;109~|27;1;13~)")
_LF = re.compile(r"\x1b\[(?:10(?:;1)?u|106;5u|27;5;106~)")


class WholePasteParser(XTermParser):
    """Textual's own replays an escape sequence inside a paste as keys, with the text and Enters behind it."""

    _pasted: list[str] | None = None
    _tail = ""
    """The end of the input so far, since a marker may be split between two reads."""

    def feed(self, data: str) -> Iterable[Message]:
        if not data:
            yield from super().feed(data)
        while data:
            marker = BRACKETED_PASTE_START if self._pasted is None else BRACKETED_PASTE_END
            seen = self._tail + data
            found = seen.find(marker)
            cut = len(data) if found < 0 else found + len(marker) - len(self._tail)
            part, data = data[:cut], data[cut:]
            self._tail = seen[1 - len(marker) :] if found < 0 else ""
            if self._pasted is None:
                yield from super().feed(part)
                self._pasted = None if found < 0 else []
                continue
            self._pasted.append(part)
            if found >= 0:
                text, self._pasted = "".join(self._pasted).removesuffix(marker), None
                yield from super().feed(printable(_LF.sub("\n", _CR.sub("\r", text))) + marker)


def keep_pastes_whole() -> None:
    """Before the app runs."""
    linux_driver.XTermParser = WholePasteParser  # type: ignore[attr-defined]
