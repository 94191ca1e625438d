"""A workspace's chats. Commands name one by its id, the start of its id, or its title."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct

from clai_tui.protocol.commands import Command
from clai_tui.protocol.events import TranscriptPage
from clai_tui.protocol.messages import Role
from clai_tui.protocol.runs import Run

Query = Annotated[str, Meta(max_length=1000)]
SHELL_ORIGIN = "shell"
"""The `origin` of the message that tells a model what `RunCommand` printed."""


class Chat(Struct, frozen=True, kw_only=True):
    id: str
    workspace: str
    title: str
    used_at: datetime
    current: bool = False
    archived: bool = False
    """Beyond the workspace's `max_chats`. Using it brings it back."""
    model: str | None = None
    """The one that replied last."""
    context_tokens: int = 0
    """How much of that model's context the chat takes."""
    context_window: int | None = None
    cost_usd: float = 0.0
    """Of its runs and their helpers."""
    unpriced_tokens: int = 0


class ChatHit(Struct, frozen=True, kw_only=True):
    chat: str
    workspace: str
    title: str
    at: datetime
    excerpt: str
    message: int | None = None
    """None, like `run` and `role`, where the title matched."""
    run: str | None = None
    role: Role | None = None


class ListChats(Command[list[Chat]], frozen=True):
    """Last used first, archived ones included. `context_window` is given where it is already known."""

    access = "read"
    workspace: str | None = None


class ShowChat(Command[Chat], frozen=True):
    """One chat, by default the workspace's current one. Its model's context window is looked up."""

    access = "read"
    chat: str | None = None
    workspace: str | None = None
    look_up: bool = True
    """False answers at once, with the window only if it is already known."""


class ChatMessages(Command[TranscriptPage], frozen=True):
    """A chat's latest messages, or the page before the message `before`, with their runs."""

    access = "read"
    chat: str | None = None
    workspace: str | None = None
    before: Annotated[int, Meta(ge=0, le=2**62)] | None = None


class SearchChats(Command[list[ChatHit]], frozen=True):
    """Titles, then messages (newest first) that hold every word or "quoted phrase" of the query."""

    access = "read"
    query: Query
    workspace: str | None = None
    chat: str | None = None
    limit: Annotated[int, Meta(ge=1, le=1000)] = 20


class ExportChat(Command[str], frozen=True):
    """The whole chat as Markdown, summarised messages included."""

    access = "read"
    chat: str | None = None
    workspace: str | None = None


class NewChat(Command[None], frozen=True):
    """Leave the current chat: the workspace's next message starts another."""

    access = "run"
    workspace: str


class SwitchChat(Command[Chat], frozen=True):
    """Make a chat its workspace's current one."""

    access = "run"
    chat: str
    workspace: str | None = None


class RenameChat(Command[Chat], frozen=True):
    """Give a chat a title, which no model will replace."""

    title: str
    chat: str | None = None
    workspace: str | None = None


class CompactChat(Command[Run], frozen=True):
    """Queue a run that summarises the chat. `keep` says what matters most."""

    access = "run"
    chat: str | None = None
    workspace: str | None = None
    keep: Annotated[str, Meta(max_length=2000)] = ""


class RunCommand(Command[Run], frozen=True):
    """Queue a shell command in a chat, under the main agent's rules. The chat's model sees its output."""

    command: Annotated[str, Meta(max_length=100_000)]
    workspace: str
    new_chat: bool = False
    reply_to: str | None = None
    """Use this run's chat instead of the current one."""


class RemoveChat(Command[Chat], frozen=True):
    """Delete a chat for good, with its runs and their audit entries. Refused while one is unfinished."""

    chat: str
    workspace: str | None = None
