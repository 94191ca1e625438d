"""clai as an MCP server, on any transport, over a function that calls commands."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import msgspec
from mcp import types
from mcp.server.lowlevel import Server

from clai_tui.client.mcp_tools import TOOLS, CallCommand, Tool
from clai_tui.protocol.commands import Access, allows
from clai_tui.protocol.errors import ClaiError
from clai_tui.protocol.version import VERSION

_INSTRUCTIONS = (
    "clai runs AI agents in workspaces: folders with an agent, its rights and its schedules. Give one a task "
    "with start_run, and read what it made with list_files and read_file. Approvals and settings are a "
    "person's alone."
)


def build_server(call: CallCommand, access: Access, tools: Sequence[Tool] = TOOLS) -> Server[Any]:
    """Not even an admin is offered more than `run` allows."""
    offered = {t.name: t for t in tools if allows(access, t.access) and allows("run", t.access)}

    async def list_tools(_context: object, _page: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_described(tool) for tool in offered.values()])

    async def call_tool(_context: object, asked: types.CallToolRequestParams) -> types.CallToolResult:
        if not (tool := offered.get(asked.name)):
            return _failed(f'You have no tool "{asked.name[:80]}". Yours are: {", ".join(offered)}.')
        try:
            arguments = msgspec.convert(asked.arguments or {}, tool.arguments)
            reply = msgspec.to_builtins(await tool.run(call, arguments))
        except (msgspec.ValidationError, ClaiError) as error:
            return _failed(str(error))
        result = reply if isinstance(reply, dict) else {"result": "done" if reply is None else reply}
        text = types.TextContent(type="text", text=msgspec.json.encode(result).decode())
        return types.CallToolResult(content=[text], structured_content=result)

    return Server(
        "clai", version=VERSION, instructions=_INSTRUCTIONS, on_list_tools=list_tools, on_call_tool=call_tool
    )


def _failed(text: str) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(type="text", text=text)], is_error=True)


@cache
def _described(tool: Tool) -> types.Tool:
    definitions = msgspec.json.schema(tool.arguments)["$defs"]
    schema = definitions.pop(tool.arguments.__name__)
    schema = {key: value for key, value in schema.items() if key not in ("title", "description")}
    return types.Tool(
        name=tool.name,
        description=tool.description,
        input_schema=schema | ({"$defs": definitions} if definitions else {}),
        annotations=types.ToolAnnotations(
            read_only_hint=tool.access == "read", destructive_hint=tool.destructive
        ),
    )
