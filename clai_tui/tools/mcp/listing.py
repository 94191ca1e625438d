"""A server's lists, page by page."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

import anyio
import mcp_types as types
import msgspec
from mcp import Client
from mcp.shared.exceptions import MCPError
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from clai_tui.protocol.mcp import McpPromptInfo, McpResourceInfo, McpToolInfo
from clai_tui.tools.mcp.catalog import Catalog, alias, normalised

_MOST_ENTRIES = 10_000
_MOST_PAGES = 1000
_LONGEST_DESCRIPTION = 4000
_LARGEST_SCHEMA = 100_000
_AS_SENT = "x-as-sent"


async def keep_odd_schemas(message: Any, call_next: Callable[[Any], Awaitable[Any]]) -> Any:
    """The SDK would refuse the whole list for one schema that it does not like."""
    result = await call_next(message)
    if message.method == "tools/list" and isinstance(result.get("tools"), list):
        result["tools"] = [
            t for t in result["tools"] if isinstance(t, dict) and isinstance(t.get("name"), str)
        ]
        for tool in result["tools"]:
            tool.pop("outputSchema", None)
            if not _is_plain(schema := tool.get("inputSchema")):
                tool["inputSchema"] = {"type": "object", _AS_SENT: {} if schema is None else schema}
    return result


async def catalog(server: str, client: Client) -> Catalog:
    offers = client.server_capabilities
    tools: list[types.Tool] = []
    try:
        tools = await _pages(client, "tools")
    except MCPError as error:
        if offers.tools or type(error) is not MCPError:
            raise
    by_name = {tool.name: tool for tool in tools}
    return Catalog(
        tools=await anyio.to_thread.run_sync(lambda: tuple(_info(server, t) for t in by_name.values())),
        read_only=frozenset(t.name for t in tools if t.annotations and t.annotations.read_only_hint),
        instructions=(client.instructions or "")[:_LONGEST_DESCRIPTION],
        has_resources=offers.resources is not None,
        has_prompts=offers.prompts is not None,
    )


async def resources(client: Client) -> list[McpResourceInfo]:
    if client.server_capabilities.resources is None:
        return []
    found = [(one.uri, one) for one in await _pages(client, "resources")]
    with suppress(MCPError):  # many servers have no templates, and no method to say so
        templates = await _pages(client, "resource_templates")
        found += [(one.uri_template, one) for one in templates]
    return [McpResourceInfo(uri=str(uri), name=r.name, description=r.description or "") for uri, r in found]


async def prompts(client: Client) -> list[McpPromptInfo]:
    if client.server_capabilities.prompts is None:
        return []
    return [
        McpPromptInfo(
            name=prompt.name,
            description=prompt.description or "",
            arguments=tuple(argument.name for argument in prompt.arguments or ()),
            required=tuple(argument.name for argument in prompt.arguments or () if argument.required),
        )
        for prompt in await _pages(client, "prompts")
    ]


async def _pages(client: Client, key: str) -> list[Any]:
    fetch = getattr(client, f"list_{key}")
    # Older servers end a list with an empty cursor. For newer ones it is a cursor like any other.
    empty_cursors = client.protocol_version in MODERN_PROTOCOL_VERSIONS
    entries: list[Any] = []
    cursor = None
    for _ in range(_MOST_PAGES):
        page = await fetch(cursor=cursor)
        entries += getattr(page, key)
        if len(entries) > _MOST_ENTRIES:
            break
        if (cursor := page.next_cursor) is None or not (cursor or empty_cursors):
            return entries
    raise ValueError(f"its list of {key} has over {_MOST_ENTRIES:,} entries or {_MOST_PAGES:,} pages")


def _is_plain(schema: Any) -> bool:
    if not isinstance(schema, dict) or schema.get("type") != "object":
        return False
    try:
        msgspec.convert(schema.get("properties", {}), dict[str, dict[str, Any]])
        msgspec.convert(schema.get("required", []), list[str])
    except msgspec.ValidationError:
        return False
    return True


def _info(server: str, tool: types.Tool) -> McpToolInfo:
    schema, problem = tool.input_schema.get(_AS_SENT, tool.input_schema), None
    try:
        if len(msgspec.json.encode(schema)) > _LARGEST_SCHEMA:
            raise ValueError(f"its schema is over {_LARGEST_SCHEMA // 1000} KB")
        schema = normalised(schema)
    except ValueError as error:
        schema, problem = {}, str(error)
    return McpToolInfo(
        name=alias(server, tool.name),
        tool=tool.name,
        description=(tool.description or tool.title or "")[:_LONGEST_DESCRIPTION],
        parameters=schema,
        destructive=bool(tool.annotations and tool.annotations.destructive_hint),
        problem=problem,
    )
