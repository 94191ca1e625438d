"""The end of what a server has said outside the protocol."""

import time
from collections.abc import Callable

from clai_tui.config.masking import Masker

_KEPT_BYTES = 200_000


class ServerLog:
    def __init__(self, masker: Callable[[], Masker]) -> None:
        self._masker = masker
        self._data = bytearray()
        self.last_words = b""
        """The end of its own output, which often says why it stopped."""

    def hear(self, data: bytes) -> None:
        self.last_words = (self.last_words + data)[-_KEPT_BYTES // 10 :]
        self._add(data)

    def note(self, text: str) -> None:
        self._add(f"[{time.strftime('%Y-%m-%d %H:%M:%S')}] {text}\n".encode(errors="replace"))

    def text(self) -> str:
        """Masked before it is cut, so that no end of a secret is left at the start."""
        return self._masker().mask(self._data.decode(errors="replace"))[-_KEPT_BYTES // 2 :]

    def last_lines(self) -> str:
        return " ".join(self._masker().mask(self.last_words.decode(errors="replace")).split())[-300:]

    def _add(self, data: bytes) -> None:
        self._data += data
        del self._data[:-_KEPT_BYTES]
