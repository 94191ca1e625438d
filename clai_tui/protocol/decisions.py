"""Requests that no longer wait."""

from clai_tui.protocol.commands import Command, Limit
from clai_tui.protocol.inbox import Request


class ListDecisions(Command[list[Request]], frozen=True):
    """The newest requests that were decided, expired or withdrawn, the last to be closed first."""

    access = "read"
    limit: Limit = 100
