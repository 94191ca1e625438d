"""Trying an MCP server's tools and resources as the operator."""

import json

from clai_tui.protocol import mcp
from clai_tui.protocol.errors import UsageError
from clai_tui.protocol.plain_text import count
from clai_tui.ui.link import Link
from clai_tui.ui.look import passage
from clai_tui.ui.settings.dialogs import report, while_saying
from clai_tui.ui.settings.form import Field, FieldError, Form, Values
from clai_tui.ui.settings.pickers import choose

_LONGEST_SHOWN = 20_000


async def call_tool(link: Link, server: str) -> None:
    [info] = await while_saying(link, f"Connecting to {server}…", mcp.ListMcpServers(server))
    tools = {tool.name: tool for tool in info.tools if not tool.problem}
    notes = {name: tool.description[:160] for name, tool in tools.items()}
    if not (name := await choose(link, f"A tool of {server}", notes, info.detail or "It has no tools.")):
        return

    async def call(values: Values) -> mcp.McpResult:
        try:
            arguments = mcp.arguments_from(values["arguments"] or "{}")
        except UsageError as error:
            raise FieldError("arguments", str(error)) from None
        return await link.call(mcp.CallMcpTool(name, arguments))

    tool = tools[name]
    intro = [
        "It runs at once: no agent's rules apply." + " It calls itself destructive." * tool.destructive,
        tool.description[:500],
        f"Takes: {json.dumps(tool.parameters.get('properties', {}), ensure_ascii=False)[:1000]}",
    ]
    fields = [Field("arguments", "Arguments, as JSON", example="{}", required=False, lines=True)]
    form = Form(f"Call {name}", fields, call, "\n".join(filter(None, intro)), verb="Call")
    if result := await link.app.push_screen_wait(form):
        await _show(link, name, result)


async def read_resource(link: Link, server: str) -> None:
    listed = await while_saying(link, f"Connecting to {server}…", mcp.ListMcpResources(server))
    notes = {resource.uri: resource.name for resource in listed}
    if not (uri := await choose(link, f"A resource of {server}", notes, "It has no resources.")):
        return

    async def read(values: Values) -> mcp.McpResult:
        return await link.call(mcp.ReadMcpResource(server, values["uri"]))

    form = Form("Read a resource", [Field("uri", "Address", uri)], read, verb="Read")
    if result := await link.app.push_screen_wait(form):
        await _show(link, uri, result)


async def _show(link: Link, name: str, result: mcp.McpResult) -> None:
    text = passage(result.text[:_LONGEST_SHOWN] or "No text.")
    if len(result.text) > _LONGEST_SHOWN:
        text += passage("\nThere is more, which Copy includes.", "muted")
    if result.images:
        text += passage(f"\nNot shown: {count(len(result.images), 'image')}.", "muted")
    await report(link, f"{name} failed" if result.is_error else f"From {name}", text, result.text)
