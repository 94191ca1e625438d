"""Tells an ACP agent's request to call one of our tools from a request to use its own."""

import re
from collections.abc import Collection
from typing import Any

from clai_tui.providers.cli.driver import SERVER

_OUR_TITLE = re.compile(rf"(?:mcp_{{1,2}})?{SERVER}(?:__|[_/.])(.+)")


def is_for_bridge(call: dict[str, Any], tools: Collection[str]) -> bool:
    """ACP has no field for a call's MCP server, so this goes by how agents title it."""
    if call.get("kind") not in (None, "other"):
        return False  # the title of a command or a file is the model's choice
    match call:
        case {"_meta": {"gemini-cli": {"mcp": {"server_name": server}}}}:  # so is any title of Gemini's
            return bool(server == SERVER)
    titled = _OUR_TITLE.fullmatch(str(call.get("title")))
    return bool(titled and titled[1] in tools)


def choice(options: list[dict[str, Any]], kind: str) -> dict[str, Any]:
    for option in options:
        if option.get("kind") == kind:
            return {"outcome": {"outcome": "selected", "optionId": option["optionId"]}}
    return {"outcome": {"outcome": "cancelled"}}
