"""Finds the function that answers each command, by the type of its second parameter."""

from collections.abc import Callable
from inspect import getmembers, isfunction
from typing import Any, get_type_hints

from clai_tui.protocol.commands import Call
from clai_tui.server.handlers import inbox, process, providers, runs, schedules, settings, workspaces

Handler = Callable[..., Any]


def routes() -> dict[type[Call], Handler]:
    """A handler is a public function `(context, command)`. It returns the reply, an awaitable or a stream."""
    return {
        get_type_hints(handler)["command"]: handler
        for module in (inbox, process, providers, runs, schedules, settings, workspaces)
        for name, handler in getmembers(module, isfunction)
        if handler.__module__ == module.__name__ and not name.startswith("_")
    }
