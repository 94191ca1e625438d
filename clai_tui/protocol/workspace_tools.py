"""A workspace's MCP tools, for a program that the operator runs there."""

from typing import Any

from clai_tui.protocol.commands import Command
from clai_tui.protocol.mcp import McpResult, McpToolInfo


class ListWorkspaceTools(Command[list[McpToolInfo]], frozen=True):
    """The tools of the main agent's MCP servers that it may use. A server that is down is left out."""

    workspace: str


class CallWorkspaceTool(Command[McpResult], frozen=True):
    """Call `SERVER__TOOL` under the main agent's `block` and `ask` rules.

    A call that needs approval waits `wait_seconds` for it, then fails with the request's id. Once that is
    approved, the same call works, once.
    """

    workspace: str
    tool: str
    arguments: dict[str, Any] | None = None
    wait_seconds: float = 15
