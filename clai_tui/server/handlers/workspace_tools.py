"""A workspace's MCP tools, outside any run."""

from clai_tui.protocol.mcp import McpResult, McpToolInfo
from clai_tui.protocol.workspace_tools import CallWorkspaceTool, ListWorkspaceTools
from clai_tui.server.context import Context


async def list_tools(context: Context, command: ListWorkspaceTools) -> list[McpToolInfo]:
    return await context.runtime.workspace_tools.offered(command.workspace)


async def call_tool(context: Context, command: CallWorkspaceTool) -> McpResult:
    return await context.runtime.workspace_tools.call(command)
