"""What the runtime tells its subscribers.

Durable events are committed with the change they describe and carry its sequence number. The others are
derived or passing state, which the next snapshot replaces.
"""

from datetime import datetime
from typing import Literal

from msgspec import Struct, field

from clai_tui.protocol.fleet import Card, Status
from clai_tui.protocol.inbox import Request
from clai_tui.protocol.messages import Message
from clai_tui.protocol.runs import Run


class _Event(Struct, frozen=True, kw_only=True, tag_field="type"):
    pass


class RunChanged(_Event, frozen=True, kw_only=True, tag="run"):
    seq: int
    workspace: str
    run: Run


class MessageAdded(_Event, frozen=True, kw_only=True, tag="message"):
    """An assistant message replaces its run's draft; a result replaces its call's live output."""

    seq: int
    workspace: str
    message: Message
    in_timeline: bool


class RequestChanged(_Event, frozen=True, kw_only=True, tag="request"):
    seq: int
    workspace: str
    request: Request


class Alerted(_Event, frozen=True, kw_only=True, tag="alert"):
    """Something calls for a person: ring the terminal."""

    seq: int
    workspace: str
    title: str
    text: str
    at: datetime


DurableEvent = RunChanged | MessageAdded | RequestChanged | Alerted


class Delta(_Event, frozen=True, kw_only=True, tag="delta"):
    """More of a reply or of a call's output. `reset` drops the run's draft before a retry."""

    run: str
    kind: Literal["text", "thinking", "output", "reset"]
    text: str = ""
    call: str | None = None


class ChatChanged(_Event, frozen=True, kw_only=True, tag="chat"):
    """A chat was renamed, deleted or made the current one. With no `chat`, the current one was left."""

    workspace: str
    chat: str | None
    title: str | None = None
    removed: bool = False


class FleetChanged(_Event, frozen=True, kw_only=True, tag="fleet_changed"):
    status: Status
    cards: list[Card]
    removed: list[str]


class FleetSnapshot(_Event, frozen=True, kw_only=True, tag="fleet"):
    seq: int
    status: Status
    cards: list[Card]
    inbox: list[Request]


class TranscriptPage(Struct, frozen=True, kw_only=True):
    messages: list[Message]
    """Oldest first."""
    runs: list[Run]
    """The runs of those messages, and their helpers' tasks."""
    more: bool
    """Older messages exist."""
    titles: dict[str, str] = field(default_factory=dict)
    """Of those runs' chats, by id."""


class TranscriptSnapshot(_Event, frozen=True, kw_only=True, tag="transcript"):
    seq: int
    page: TranscriptPage
    """Its `runs` also holds those with no message: unfinished, missed, or failed before the first step."""
    inbox: list[Request]
    drafts: list[Delta]


class Cursor(_Event, frozen=True, kw_only=True, tag="cursor"):
    """Where a `Watch` stands. With `gap`, events before `seq` are gone: read the state again."""

    seq: int
    gap: bool = False
    host: str | None = None
    """Whose events it counts, if not this machine's."""


Event = DurableEvent | Delta | ChatChanged | FleetChanged | FleetSnapshot | TranscriptSnapshot | Cursor
