"""The API's own commands: its listener, tokens, description and stream of all events."""

from datetime import datetime
from typing import Any

from msgspec import Struct

from clai_tui.protocol.commands import Access, Command, Subscription


class Token(Struct, frozen=True, kw_only=True):
    name: str
    scope: Access
    created_at: datetime
    last_used_at: datetime | None = None
    """To the minute."""

    @property
    def label(self) -> str:
        return f"token {self.name}"


class NewToken(Token, frozen=True, kw_only=True):
    token: str
    """Shown this once: only its hash is kept."""


class ApiStatus(Struct, frozen=True, kw_only=True):
    socket: str
    url: str | None
    """The TCP listener's, while it listens."""
    beyond_loopback: bool
    problem: str | None
    """Why it does not listen, though config.toml asks for it."""
    tokens: int


class GetApiStatus(Command[ApiStatus], frozen=True):
    """Where the API can be reached."""

    access = "read"


class GetOpenapi(Command[dict[str, Any]], frozen=True):
    """This description. Also at `GET /openapi.json`."""

    access = "read"


class CreateToken(Command[NewToken], frozen=True):
    """Make a token for the TCP listener."""

    name: str
    scope: Access = "read"


class ListTokens(Command[list[Token]], frozen=True):
    """The tokens, by name, without their values."""


class RevokeToken(Command[Token], frozen=True):
    """Delete a token, and end its streams and waits. Runs that it started go on."""

    name: str


class FollowEvents(Subscription, frozen=True):
    """A `Cursor`, every durable event after `after` or from now, and the deltas of every run.

    A reader that falls behind loses no durable event. Replies under way are then sent again, after a `reset`.
    """

    access = "read"

    after: int | None = None
    """The last `seq` that you handled."""
    workspace: str | None = None
    hosts: dict[str, int] | None = None
    """Add the hosts' events. Each host numbers its own: give the last `seq` of each, or `{}` for now."""
