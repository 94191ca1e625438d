"""What the request formats share."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal, Protocol

import msgspec

from clai_tui.protocol.messages import Part
from clai_tui.providers.api.decoder import Decoder
from clai_tui.providers.api.history import Encoded
from clai_tui.providers.base import Listener, ModelRequest

DEFAULT_OUTPUT_TOKENS = 32_000
"""For a model that demands a limit."""


class Quirks(msgspec.Struct, frozen=True):
    """What a model's rejections have shown about it."""

    unsupported: frozenset[str] = frozenset()
    output_limit: int | None = None


class Draft:
    """A request being built. It notes the options that can go if the server rejects them."""

    def __init__(self, request: ModelRequest, quirks: Quirks) -> None:
        self.request = request
        self.quirks = quirks
        self.body: dict[str, Any] = {"model": request.model, "stream": True}
        self.headers: dict[str, str] = {}
        self.options: dict[str, str] = {}
        """For each option in use, a pattern that finds it in an error."""
        self.notices: list[str] = []

    def offers(self, option: str, named_by: str = "", *, asked_for: bool = False) -> bool:
        """Whether to send `option`. The operator is told when one that was `asked_for` is left out."""
        if option not in self.quirks.unsupported:
            self.options[option] = named_by or option
            return True
        if asked_for:
            self.notices.append(f"{self.request.model} does not accept {option}, so it was left out.")
        return False

    def output_tokens(self, wanted: int) -> int:
        return min(wanted, self.quirks.output_limit or wanted)


class Format(Protocol):
    id_pattern: str
    """The call ids that it accepts from other models."""

    def encode(self, role: Literal["user", "assistant", "tool"], parts: list[Part], /) -> Encoded: ...

    def fill(self, draft: Draft, history: Sequence[Encoded], /) -> None: ...

    def decoder(self, listener: Listener, /) -> Decoder: ...


def items(values: Iterable[object]) -> bytes:
    return b",".join(map(msgspec.json.encode, values))


def array(encoded_items: Iterable[bytes]) -> msgspec.Raw:
    return msgspec.Raw(b"[%b]" % b",".join(encoded_items))
