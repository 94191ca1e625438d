"""Entries of `allow`, `ask` and `block` that name MCP tools, such as `files__write_file` or `files__*`."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

from clai_tui.config.models.agent import AgentSettings

_TOOL_ENTRY = re.compile(r"[\w.*-]+__.+")


def matches(entry: str, name: str) -> bool:
    """Only `*` is special."""
    return bool(_TOOL_ENTRY.fullmatch(entry)) and fnmatchcase(name, re.sub(r"[\[?]", r"[\g<0>]", entry))


def shell_entries(entries: Iterable[str], servers: Iterable[str]) -> tuple[str, ...]:
    """Without those for the tools of these servers. A program, too, may have `__` in its name."""
    heads = ("*__", *(f"{server}__" for server in servers))
    return tuple(entry for entry in entries if not entry.startswith(heads))


def keeps_default_ask(settings: AgentSettings) -> bool:
    """An `ask` list that names only tools says nothing about the shell."""
    return settings.ask is None or (bool(settings.ask) and all(map(_TOOL_ENTRY.fullmatch, settings.ask)))
