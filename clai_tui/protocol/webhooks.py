"""The URLs that fire schedules."""

from datetime import datetime

from msgspec import Struct

from clai_tui.protocol.commands import Command

WEBHOOK_PATH = "/hooks"


class Delivery(Struct, frozen=True, kw_only=True):
    id: str
    """The sender's, or else one of ours."""
    event: str | None
    at: datetime
    payload: str
    """As the agent gets it."""
    run: str | None = None
    """Unset while it waits."""


class Webhook(Struct, frozen=True, kw_only=True):
    workspace: str
    name: str
    path: str
    url: str | None = None
    """Unset while the TCP listener is off."""
    secret: str | None = None
    """Only in the reply that made it."""
    waiting: int
    deliveries: list[Delivery]
    """The latest ten, newest first."""


class OpenWebhook(Command[Webhook], frozen=True):
    """Give a schedule a URL and a secret unless it has them, and describe its webhook."""

    workspace: str
    name: str
    rotate: bool = False
    """Replace the secret. The URL stays."""


class CloseWebhook(Command[None], frozen=True):
    """Revoke a schedule's URL and secret. Deliveries that were accepted still run."""

    workspace: str
    name: str
