"""What the stream decoders of all formats share."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Literal

import msgspec

from clai_tui.protocol.messages import Part
from clai_tui.protocol.plain_text import valid_text
from clai_tui.protocol.runs import Usage
from clai_tui.providers.base import Listener

MOST_DOLLARS = 1e6
"""A higher cost of one reply is a fault of whoever reports it."""
FILTERED = "The provider's content filter stopped the reply."


class Spent(msgspec.Struct, frozen=True):
    """Tokens that the provider reported."""

    usage: Usage
    model: str | None = None
    """The one that answered, which a router or a fallback may have chosen."""
    billed: float | None = None


class Decoder(ABC):
    """Reads one reply."""

    def __init__(self, listener: Listener) -> None:
        self.listener = listener
        self.characters = 0
        """Of text, thinking and calls. It grows only on real progress."""
        self.working_unseen = False
        """The model is in a step that the provider may not stream, so silence is no stall."""
        self.complete = False
        """The model has finished; usage may still follow."""
        self.ended = False
        """Nothing more will follow."""
        self.stop: Literal["end", "length", "refusal", "pause"] = "end"
        self.refusal = ""
        self.notices: list[str] = []

    @abstractmethod
    def feed(self, event: bytes) -> None: ...

    @abstractmethod
    def feed_whole(self, body: bytes) -> None:
        """From a server that ignored the request to stream."""

    @abstractmethod
    def parts(self) -> list[Part]:
        """Called once, when the reply is complete."""

    @abstractmethod
    def spent(self) -> list[Spent]:
        """The attempt that produced the reply comes last."""


class Written:
    """Text that arrives in pieces. It is passed on as valid Unicode, with split surrogate pairs joined."""

    __slots__ = ("_decoder", "_half_pair", "_hear", "pieces")

    def __init__(self, decoder: Decoder, hear: Callable[[str], None] | None = None) -> None:
        self.pieces: list[str] = []
        self._decoder = decoder
        self._hear = hear
        self._half_pair = ""

    def add(self, text: str) -> None:
        self._decoder.characters += len(text)
        if self._half_pair or not text.isascii():
            text, self._half_pair = self._half_pair + text, ""
            if "\ud800" <= text[-1] <= "\udbff":
                text, self._half_pair = text[:-1], text[-1]
            text = valid_text(text)
        if text:
            self.pieces.append(text)
            if self._hear:
                self._hear(text)

    def finish(self) -> str:
        if self._half_pair:
            self._half_pair = ""
            self.add("\ufffd")
        return "".join(self.pieces)


def valid_data[T](data: T) -> T:
    """JSON data, with every string valid."""
    mended: T = json.loads(valid_text(json.dumps(data, ensure_ascii=False)))
    return mended


def decode_broken_text[T](event: bytes, shape: type[T]) -> T:
    """For events that msgspec rejects: `json` accepts half a surrogate pair and raw control characters."""
    return msgspec.convert(json.loads(event.decode(errors="replace"), strict=False), shape, strict=False)


def count(data: Any, *path: str) -> int:
    """A token count from anywhere in a usage object; zero if it is absent or no number."""
    for key in path:
        data = data.get(key) if isinstance(data, dict) else None
    return int(data) if isinstance(data, int | float) and 0 < data < 2**40 else 0


def model_of(data: dict[str, Any]) -> str | None:
    return valid_text(model) if isinstance(model := data.get("model"), str) else None


def openai_usage(usage: dict[str, Any], sent: str, written: str) -> Spent:
    """Both OpenAI formats count alike, under the names `sent` and `written`."""
    input_tokens = count(usage, sent)
    # xAI and Gemini count reasoning only in the total.
    output_tokens = max(count(usage, written), count(usage, "total_tokens") - input_tokens)
    read = count(usage, f"{sent}_details", "cached_tokens") or count(usage, "prompt_cache_hit_tokens")
    read = read or count(usage, "cached_tokens")
    write = count(usage, f"{sent}_details", "cache_write_tokens")
    tokens = Usage(max(input_tokens, read + write), output_tokens, 0.0, read, write)
    return Spent(tokens, billed=_billed(usage))


def _billed(usage: dict[str, Any]) -> float | None:
    if ticks := count(usage, "cost_in_usd_ticks"):  # xAI
        return ticks / 1e10
    cost = usage.get("cost")  # OpenRouter; with the user's own vendor key, it is only a fee
    if isinstance(cost, dict):  # Perplexity
        cost = cost.get("total_cost")
    known = isinstance(cost, int | float) and 0 <= cost < MOST_DOLLARS and not usage.get("is_byok")
    return cost if known else None
