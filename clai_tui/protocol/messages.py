"""History, in a form that belongs to no provider."""

from datetime import datetime
from typing import Any, Literal

from msgspec import Struct

from clai_tui.protocol.plain_text import count

LARGEST_IMAGE = 10 << 20
LONGEST_PROMPT = 4_000_000


class _Part(Struct, frozen=True, omit_defaults=True, tag_field="type"):
    pass


class Text(_Part, frozen=True, tag="text"):
    text: str


class Image(_Part, frozen=True, tag="image"):
    media_type: str
    data: bytes

    @staticmethod
    def media_type_of(data: bytes) -> str | None:
        """By its first bytes, for the formats that models take."""
        if data[:4] == b"RIFF" and data[8:12] == b"WEBP":
            return "image/webp"
        kinds = {b"\x89PNG\r\n": "png", b"\xff\xd8\xff": "jpeg", b"GIF87a": "gif", b"GIF89a": "gif"}
        return next((f"image/{kind}" for start, kind in kinds.items() if data.startswith(start)), None)


class Thinking(_Part, frozen=True, tag="thinking"):
    text: str
    extra: dict[str, Any] | None = None
    """Signatures and the like, replayed unchanged and only to the message's `origin`."""


class Opaque(_Part, frozen=True, tag="opaque"):
    """A block that only the message's `origin` understands."""

    data: dict[str, Any]


class ToolCall(_Part, frozen=True, tag="tool_call"):
    id: str
    """Ours, unique in the store."""
    name: str
    arguments: str
    """As the model wrote them, so possibly not JSON."""
    wire_id: str = ""
    """The provider's id, which may be absent or repeated."""
    extra: dict[str, Any] | None = None


class ToolResult(_Part, frozen=True, tag="tool_result"):
    call: str
    text: str
    is_error: bool = False
    denied: bool = False
    exit_code: int | None = None
    images: tuple[Image, ...] = ()


class ToolSpec(Struct, frozen=True):
    """A tool as a model is told of it."""

    name: str
    description: str
    parameters: dict[str, Any]


Part = Text | Image | Thinking | Opaque | ToolCall | ToolResult

Role = Literal["user", "assistant", "tool", "command", "notice"]
"""A `command` is a call that no model made, such as a schedule's check. Models see neither it nor notices."""


class Summary(Struct, frozen=True, omit_defaults=True):
    """What models are sent in place of a chat's earlier messages."""

    text: str
    request: str = ""
    """The prompt of the turn under way, if it is among the summarised messages."""
    kept: int = 0
    """How many of the chat's messages just before this one it does not replace."""


class Recollection(Struct, frozen=True):
    """Notes from memory that came with a prompt."""

    text: str
    """Exactly what models are sent before the prompt."""
    sources: tuple[str, ...]
    """Each note's path; from another workspace, `WORKSPACE:PATH`."""

    @property
    def label(self) -> str:
        return f"recalled {count(len(self.sources), 'note')}: {', '.join(self.sources)}"


class Message(Struct, frozen=True, kw_only=True, omit_defaults=True):
    id: int
    """Grows with time across the whole store; a stored message never changes."""
    chat: str
    run: str
    role: Role
    parts: tuple[Part, ...]
    at: datetime
    origin: str = ""
    """The `provider:model` that wrote an assistant message; `task:ID` on a background task's result."""
    stop: Literal["end", "length", "refusal", "pause"] = "end"
    interrupted: bool = False
    summary: Summary | None = None
    """Carried by the notice that tells of it."""
    context_tokens: int = 0
    """On a reply or a summary: how much of the model's context the chat then took."""
    recalled: Recollection | None = None
    """On the user message that begins a turn."""

    @property
    def text(self) -> str:
        return "".join(part.text for part in self.parts if isinstance(part, Text))

    @property
    def from_task(self) -> bool:
        return self.role == "user" and bool(self.origin)

    @property
    def content(self) -> str:
        """Its text, calls and results, as they are searched and summarised."""
        return "\n".join(
            f"{part.name} {part.arguments}" if isinstance(part, ToolCall) else part.text
            for part in self.parts
            if isinstance(part, Text | ToolCall | ToolResult)
        )

    @property
    def calls(self) -> list[ToolCall]:
        return [part for part in self.parts if isinstance(part, ToolCall)]

    @property
    def results(self) -> list[ToolResult]:
        return [part for part in self.parts if isinstance(part, ToolResult)]
