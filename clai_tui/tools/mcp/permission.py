"""An agent's `allow`, `ask` and `block` lists, applied to a tool by its real name."""

import json
import re
from collections.abc import Iterable
from typing import Any

from clai_tui.config.models.agent import AgentSettings
from clai_tui.config.tool_rules import matches
from clai_tui.protocol.inbox import Need
from clai_tui.tools.base import Denied
from clai_tui.tools.mcp.catalog import alias


def blocking(settings: AgentSettings, server: str, tool: str) -> str:
    """The entry that blocks it, if any. The name that a model sees counts too."""
    return _closest(settings.block, f"{server}__{tool}", alias(server, tool)) if settings.block else ""


def review(
    settings: AgentSettings, server: str, tool: str, arguments: dict[str, Any], destructive: bool = False
) -> Need | None:
    name = f"{server}__{tool}"
    if entry := blocking(settings, server, tool):
        raise Denied(f"{name} is refused by this agent's policy (block: {entry}).", f"block: {entry}")
    allow, ask = _closest(settings.allow, name), _closest(settings.ask or (), name, alias(server, tool))
    if (allow and (allow == name or _weight(allow) >= _weight(ask))) or not (ask or destructive):
        return None
    can_be_saved = re.fullmatch(r"[\w./:-]+", name)
    return Need(
        kind="command",
        summary=f"{name} {json.dumps(arguments, ensure_ascii=False)}",
        detail=f'A tool of the MCP server {server}. "Always" allows it with any arguments.',
        rule=f"ask: {ask}" if ask else "it declares itself destructive",
        setting="allow" if can_be_saved else None,
        entries=(name,) if can_be_saved else (),
    )


def _closest(entries: Iterable[str], *names: str) -> str:
    return max((e for e in entries if any(matches(e, name) for name in names)), key=_weight, default="")


def _weight(entry: str) -> tuple[bool, int]:
    return bool(entry) and "*" not in entry, len(entry.replace("*", ""))
