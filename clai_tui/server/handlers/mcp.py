"""The operator's own use of MCP servers."""

from clai_tui.protocol import mcp
from clai_tui.protocol.commands import allows
from clai_tui.protocol.mcp import McpPromptInfo, McpResourceInfo, McpResult, McpServerInfo
from clai_tui.server.context import Context
from clai_tui.tools.mcp.errand import Errand


async def list_servers(context: Context, command: mcp.ListMcpServers) -> list[McpServerInfo]:
    may_start = context.token is None or allows(context.token.scope, "run")
    return await context.runtime.mcp.infos(command.server, command.connect and may_start)


async def call_tool(context: Context, command: mcp.CallMcpTool) -> McpResult:
    return await context.runtime.mcp.call(command.tool, command.arguments or {})


async def list_resources(context: Context, command: mcp.ListMcpResources) -> list[McpResourceInfo]:
    return await context.runtime.mcp.send(command.server, lambda c: c.resources(Errand()))


async def read_resource(context: Context, command: mcp.ReadMcpResource) -> McpResult:
    servers = context.runtime.mcp
    servers.audit(f"{servers.configured(command.server).name}__resources", {"uri": command.uri})
    return await servers.send(command.server, lambda c: c.read(command.uri, Errand()))


async def list_prompts(context: Context, command: mcp.ListMcpPrompts) -> list[McpPromptInfo]:
    return await context.runtime.mcp.send(command.server, lambda c: c.prompts(Errand()))


async def get_prompt(context: Context, command: mcp.GetMcpPrompt) -> McpResult:
    servers, arguments = context.runtime.mcp, command.arguments or {}
    servers.audit(f"{servers.configured(command.server).name}__prompts", {command.name: arguments})
    return await servers.send(command.server, lambda c: c.prompt(command.name, arguments, Errand()))


def get_log(context: Context, command: mcp.GetMcpLog) -> str:
    return context.runtime.mcp.configured(command.server).log.text()
