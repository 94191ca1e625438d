"""Finds the function that answers each command, by the type of its second parameter."""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from inspect import getmembers, isfunction
from pkgutil import iter_modules
from typing import Any, get_type_hints

from clai_tui.protocol.commands import Call
from clai_tui.server import handlers

Handler = Callable[..., Any]


@cache
def routes() -> dict[type[Call], Handler]:
    """A handler is a public function `(context, command)`. It returns the reply, an awaitable or a stream."""
    modules = [
        import_module(f"{handlers.__name__}.{found.name}") for found in iter_modules(handlers.__path__)
    ]
    return {
        get_type_hints(handler)["command"]: handler
        for module in modules
        for name, handler in getmembers(module, isfunction)
        if handler.__module__ == module.__name__ and not name.startswith("_")
    }
