"""clai as an MCP server, on any transport, over a function that calls commands."""

import base64
from functools import cache
from typing import Any

import msgspec
from mcp import types
from mcp.server.lowlevel import Server

from clai_tui.client.mcp_tools import TOOLS, CallCommand, Tool
from clai_tui.client.workspace_tools import Scope
from clai_tui.protocol.commands import Access, allows
from clai_tui.protocol.errors import ClaiError
from clai_tui.protocol.version import VERSION
from clai_tui.protocol.workspace_tools import CallWorkspaceTool

_INSTRUCTIONS = (
    "clai runs AI agents in workspaces: folders with an agent, its rights and its schedules. Give one a task "
    "with start_run, and read what it made with list_files and read_file. Approvals and settings are a "
    "person's alone."
)


def build_server(call: CallCommand, access: Access, scope: Scope | None = None) -> Server[Any]:
    """Not even an admin is offered more than `run` allows. With `scope`, one workspace's tools instead."""
    tools = scope.tools() if scope else TOOLS
    passes_on = scope if allows(access, "run") else None
    offered = {t.name: t for t in tools if allows(access, t.access) and allows("run", t.access)}

    async def list_tools(_context: object, _page: object) -> types.ListToolsResult:
        theirs = [
            types.Tool(name=name, description=tool.description, input_schema=tool.parameters)
            for name, tool in (await passes_on.servers_tools(call) if passes_on else {}).items()
        ]
        return types.ListToolsResult(tools=[*map(_described, offered.values()), *theirs])

    async def call_tool(_context: object, asked: types.CallToolRequestParams) -> types.CallToolResult:
        if passes_on and asked.name not in offered:
            return await _pass_on(call, passes_on.call_of(asked.name, asked.arguments))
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

    about = scope.instructions if scope else _INSTRUCTIONS
    return Server(
        "clai", version=VERSION, instructions=about, on_list_tools=list_tools, on_call_tool=call_tool
    )


async def _pass_on(call: CallCommand, command: CallWorkspaceTool) -> types.CallToolResult:
    try:
        result = await call(command)
    except ClaiError as error:
        return _failed(str(error))
    images = [
        types.ImageContent(type="image", data=base64.b64encode(i.data).decode(), mime_type=i.media_type)
        for i in result.images
    ]
    text = types.TextContent(type="text", text=result.text)
    return types.CallToolResult(content=[text, *images], is_error=result.is_error)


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
