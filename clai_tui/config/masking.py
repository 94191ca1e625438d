"""Keeps secrets out of transcripts, logs and notifications."""

import re
from collections.abc import Iterable

MASK = "[secret]"
LONGEST_SECRET = 64 * 1024
SHORTEST_SECRET = 4
"""Masking anything shorter would shred ordinary text."""


class Masker:
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self.secrets = sorted({s for s in secrets if len(s) >= SHORTEST_SECRET}, key=len, reverse=True)
        self._pattern = re.compile("|".join(map(re.escape, self.secrets))) if self.secrets else None

    def mask(self, text: str) -> str:
        return self._pattern.sub(MASK, text) if self._pattern else text

    def unfinished_from(self, text: str) -> int:
        """Where an ending of `text` starts that more text could turn into a secret."""
        earliest = len(text)
        for secret in self.secrets:
            start = text.find(secret[0], max(0, len(text) - len(secret) + 1), earliest)
            while start >= 0 and not secret.startswith(text[start:]):
                start = text.find(secret[0], start + 1, earliest)
            if start >= 0:
                earliest = start
        if self._pattern and earliest < len(text):
            for whole in self._pattern.finditer(text):
                if whole.start() < earliest < whole.end():
                    return whole.start()
        return earliest


class StreamMasker:
    """Masks text that arrives in pieces, which may split a secret."""

    def __init__(self, masker: Masker) -> None:
        self._masker = masker
        self._held = ""

    def feed(self, text: str) -> str:
        text = self._held + text
        cut = self._masker.unfinished_from(text)
        self._held = text[cut:]
        return self._masker.mask(text[:cut])

    def finish(self) -> str:
        held, self._held = self._held, ""
        return self._masker.mask(held)
