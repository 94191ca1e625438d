"""Makes history valid for one model, and encodes each message only once."""

import hashlib
import re
from collections.abc import Callable, Sequence
from typing import Literal

import msgspec
from msgspec.structs import replace

from clai_tui.protocol.messages import Image, Message, Opaque, Part, Text, Thinking, ToolCall, ToolResult

IMAGE_LEFT_OUT = "[An image was left out: this model cannot take it.]"
NO_OUTPUT = "(no output)"
KEPT_CONVERSATIONS = 1024
KEPT_BYTES = 32 * 2**20


class Omissions(msgspec.Struct, frozen=True):
    """What is left out of the messages whose id is below each bound."""

    images_below: float = 0
    extras_below: float = 0


class Encoded(msgspec.Struct, frozen=True, gc=False):
    role: Literal["user", "assistant", "tool"]
    items: bytes
    """JSON values with commas between them."""
    afterwards: bytes = b""
    """Items that must wait until every call of the step has its result."""


Encode = Callable[[Literal["user", "assistant", "tool"], list[Part]], Encoded]
"""Gets parts that are ready to send: ids are the wire's, and extras are the model's own."""


class History:
    """One conversation as one model gets it. A message is always encoded alike, which prompt caches need."""

    def __init__(self, origin: str, encode: Encode, id_pattern: str, omissions: Omissions) -> None:
        self.omissions = omissions
        self.encoded: list[Encoded] = []
        self.size = 0
        self.characters = 0
        self.images = 0
        self.images_left_out = 0
        self.has_extras = False
        self._origin = origin
        self._encode = encode
        self._id_pattern = id_pattern
        self._seen: list[object] = []
        self._wire_ids: dict[str, str] = {}
        self._taken_ids: set[str] = set()

    def extend_to(self, messages: Sequence[Message]) -> bool:
        """False, with nothing changed, if `messages` do not start with what is already encoded."""
        identities: list[object] = [message.id or (message.role, message.parts) for message in messages]
        if identities[: len(self._seen)] != self._seen:
            return False
        for position in range(len(self._seen), len(messages)):
            self._add(messages[position])
            self._seen.append(identities[position])
        return True

    def _add(self, message: Message) -> None:
        if message.role == "command" or message.role == "notice":
            return
        parts = [ready for part in message.parts if (ready := self._prepare(part, message))]
        # Thinking alone is no message, and a turn that was cut off may hold nothing else.
        if any(not isinstance(part, Thinking) for part in parts):
            encoded = self._encode(message.role, parts)
            if encoded.items:
                self.encoded.append(encoded)
                self.size += len(encoded.items) + len(encoded.afterwards)

    def _prepare(self, part: Part, message: Message) -> Part | None:
        self.characters += characters_of(part)
        own = message.origin == self._origin
        with_extras = own and message.id >= self.omissions.extras_below
        match part:
            case Text():
                return part if part.text.strip() else None
            case Image():
                return part if self._sends_images(1, message) else Text(IMAGE_LEFT_OUT)
            case Thinking():
                replayed = with_extras and bool(part.extra)
                self.has_extras |= replayed
                return part if replayed else None
            case Opaque():
                self.has_extras |= with_extras
                return part if with_extras else None
            case ToolCall():
                return ToolCall(
                    id=self._name_call(part, own),
                    name=re.sub(r"[^\w-]", "_", part.name, flags=re.ASCII)[:64] or "unnamed",
                    arguments=_object_or_empty(part.arguments),
                    extra=part.extra if own else None,
                )
            case ToolResult():
                text = part.text if part.text.strip() else NO_OUTPUT
                result = replace(part, call=self._wire_ids.get(part.call, part.call), text=text)
                if self._sends_images(len(part.images), message):
                    return result
                return replace(result, images=(), text=f"{text}\n{IMAGE_LEFT_OUT}")

    def _sends_images(self, number: int, message: Message) -> bool:
        if number and message.id < self.omissions.images_below:
            self.images_left_out += number
            return False
        self.images += number
        return True

    def _name_call(self, call: ToolCall, own: bool) -> str:
        wire_id = call.wire_id
        acceptable = own or re.fullmatch(self._id_pattern, wire_id)
        while not wire_id or not acceptable or wire_id in self._taken_ids:
            # Nine letters and digits suit every provider.
            wire_id, acceptable = hashlib.sha256(f"{call.id} {wire_id}".encode()).hexdigest()[:9], True
        self._taken_ids.add(wire_id)
        self._wire_ids[call.id] = wire_id
        return wire_id


class Histories:
    """The most recently used histories of all providers."""

    def __init__(self) -> None:
        self._kept: dict[object, History] = {}

    def get(self, key: object) -> History | None:
        return self._kept.get(key)

    def keep(self, key: object, history: History) -> None:
        self._kept.pop(key, None)
        size = sum(kept.size for kept in self._kept.values())
        while size > KEPT_BYTES or len(self._kept) >= KEPT_CONVERSATIONS:
            size -= self._kept.pop(next(iter(self._kept))).size
        self._kept[key] = history


def characters_of(part: Part) -> int:
    """Thinking is not counted: most servers drop that of earlier turns."""
    if isinstance(part, ToolCall):
        return len(part.name) + len(part.arguments)
    return len(part.text) if isinstance(part, Text | ToolResult) else 0


def _object_or_empty(arguments: str) -> str:
    """Providers reject a history with broken arguments; the call's result tells the model what was wrong."""
    try:
        return arguments if isinstance(msgspec.json.decode(arguments), dict) else "{}"
    except msgspec.DecodeError, RecursionError:
        return "{}"
