"""MCP servers that agents use."""

import json
from typing import Any, Literal

from msgspec import Struct

from clai_tui.protocol.commands import Command
from clai_tui.protocol.errors import UsageError
from clai_tui.protocol.messages import Image


class McpToolInfo(Struct, frozen=True, kw_only=True):
    name: str
    """As agents are offered it: `SERVER__TOOL`."""
    tool: str
    """As its server names it."""
    description: str
    parameters: dict[str, Any]
    destructive: bool = False
    problem: str | None = None
    """Why it is not offered."""


class McpServerInfo(Struct, frozen=True, kw_only=True):
    name: str
    transport: Literal["stdio", "http", "sse"]
    target: str
    """The command line or URL as written, so without secrets."""
    state: Literal["idle", "connected", "needs_login", "failed", "disabled"]
    detail: str = ""
    sandbox: bool
    network: str
    read: tuple[str, ...] = ()
    write: tuple[str, ...] = ()
    used_by: tuple[str, ...] = ()
    """`WORKSPACE/AGENT`."""
    tools: tuple[McpToolInfo, ...] = ()


class McpResult(Struct, frozen=True, kw_only=True):
    text: str
    is_error: bool = False
    structured: Any = None
    images: tuple[Image, ...] = ()


class McpResourceInfo(Struct, frozen=True, kw_only=True):
    uri: str
    """Or a template, with `{variables}`."""
    name: str
    description: str = ""


class McpPromptInfo(Struct, frozen=True, kw_only=True):
    name: str
    description: str = ""
    arguments: tuple[str, ...] = ()
    required: tuple[str, ...] = ()


class ListMcpServers(Command[list[McpServerInfo]], frozen=True):
    """Each server's health and tools. Without `connect`, or for a `read` token, as last seen."""

    access = "read"

    server: str | None = None
    connect: bool = True


class CallMcpTool(Command[McpResult], frozen=True):
    """Call `SERVER__TOOL` as the operator."""

    tool: str
    arguments: dict[str, Any] | None = None


def arguments_from(text: str | bytes) -> dict[str, Any]:
    """A tool's arguments, as a person typed them."""
    try:
        parsed = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"The arguments are not valid JSON: {error}") from None
    if not isinstance(parsed, dict):
        raise UsageError("""The arguments must be a JSON object, such as '{"path": "."}'.""")
    return parsed


class ListMcpResources(Command[list[McpResourceInfo]], frozen=True):
    """A server's resources and resource templates."""

    server: str


class ReadMcpResource(Command[McpResult], frozen=True):
    """Read one resource as the operator."""

    server: str
    uri: str


class ListMcpPrompts(Command[list[McpPromptInfo]], frozen=True):
    """A server's prompts."""

    server: str


class GetMcpPrompt(Command[McpResult], frozen=True):
    """One prompt, filled in."""

    server: str
    name: str
    arguments: dict[str, str] | None = None


class GetMcpLog(Command[str], frozen=True):
    """The end of what a server has logged since the runtime started, with its starts and failures."""

    server: str
