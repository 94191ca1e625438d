"""What waits for a person, and the record of what was decided."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

RequestKind = Literal[
    "command", "path", "host", "question", "budget", "schedule", "policy", "instructions", "login"
]
RequestStatus = Literal["pending", "approved", "denied", "answered", "expired", "withdrawn"]

Scope = Literal["once", "always", "domain"]
"""`once`: this call for a command, this run for a path or host. `domain`: always, for `Need.domain`."""


class Need(Struct, frozen=True, kw_only=True):
    """What a tool or the runtime wants from a person."""

    kind: RequestKind
    summary: str
    """Exactly what is asked for: the command line, the path, the host or the question."""
    detail: str = ""
    """The agent's reason, or what would change."""
    rule: str = ""
    """Why a person is asked, such as `ask: git push`."""
    options: tuple[str, ...] = ()
    """Suggested answers to a question."""
    setting: Literal["allow", "read", "write", "allow_hosts"] | None = None
    """The agent's list that "always" adds `entries` to. Without one, "always" is not offered."""
    entries: tuple[str, ...] = ()
    domain: str | None = None
    """For a host, the `*.parent` entry that may be granted instead."""


class Request(Need, frozen=True, kw_only=True):
    id: str
    workspace: str
    run: str | None = None
    """The run at the top, which a person started or a schedule fired."""
    task: str | None = None
    """The run that asks: `run` itself or one of its helpers'."""
    agent: str | None = None
    call: str | None = None
    status: RequestStatus = "pending"
    created_at: datetime
    expires_at: datetime | None = None
    decided_at: datetime | None = None
    decided_by: str | None = None
    scope: Scope = "once"
    answer: str = ""
    """The answer to a question, or the reason for a denial."""

    @property
    def granted(self) -> bool:
        return self.status in ("approved", "answered")


class AuditEntry(Struct, frozen=True, kw_only=True):
    """A tool call as the gate judged it, or a decision in the inbox."""

    at: datetime
    workspace: str
    run: str | None
    agent: str | None
    call: str | None
    action: str
    """The tool's name, or `request:KIND`."""
    subject: str
    decision: Literal["allowed", "invalid"] | RequestStatus
    decided_by: str
    """`policy`, `timeout`, or the person and the client they used."""
    rule: str = ""
