"""Adding MCP servers, attaching them to agents, and logging in to them."""

from typing import Any, Literal

from msgspec import Struct, field

from clai_tui.protocol.commands import Command


class McpSaved(Struct, frozen=True, kw_only=True):
    name: str
    outcome: Literal["added", "replaced", "unchanged", "skipped"]
    settings: dict[str, Any] = {}
    """As in config.toml, so without secrets."""
    stored: tuple[str, ...] = ()
    """The secrets that were taken out of it and stored."""
    warnings: tuple[str, ...] = ()


class McpValue(Struct, frozen=True, kw_only=True):
    """Something that a catalog entry must be told."""

    name: str
    question: str
    kind: Literal["text", "folder", "secret"] = "text"
    default: str | None = None


class McpCatalogEntry(Struct, frozen=True, kw_only=True):
    name: str
    description: str
    settings: dict[str, Any]
    """`{NAME}` stands for one of `values`."""
    values: tuple[McpValue, ...] = ()
    login: bool = False
    note: str = ""


class AddMcpServer(Command[McpSaved], frozen=True):
    """Write `[mcp.NAME]`. Keys found in `settings` go to the secret store."""

    name: str
    settings: dict[str, Any]
    replace: bool = False


class ImportMcpServers(Command[list[McpSaved]], frozen=True):
    """Add the servers of a JSON block from another client or a README. Keys go to the secret store."""

    text: str
    name: str | None = None
    """For a block of one server."""
    replace: bool = False
    dry_run: bool = False


class ListMcpCatalog(Command[list[McpCatalogEntry]], frozen=True):
    """The well-known servers that can be installed by name."""

    access = "read"


class InstallMcpServer(Command[McpSaved], frozen=True):
    """Add a server of the catalog. A folder among `values` must be absolute."""

    entry: str
    values: dict[str, str] = field(default_factory=dict)
    name: str | None = None
    replace: bool = False


class RemoveMcpServer(Command[list[str]], frozen=True):
    """Delete a server and its login. One that is in use needs `detach`. Returns who used it."""

    server: str
    detach: bool = False


class AttachMcpServer(Command[str], frozen=True):
    """Give a server to one agent of a workspace, or without `agent` to all. Returns who, in words."""

    server: str
    workspace: str
    agent: str | None = None


class DetachMcpServer(Command[list[str]], frozen=True):
    """Take a server from one agent, or without `agent` from all. Returns the grants that still give it."""

    server: str
    workspace: str
    agent: str | None = None


class StartMcpLogin(Command[str | None], frozen=True):
    """The address to open in any browser, or null if the login needed no person and is done."""

    server: str


class FinishMcpLogin(Command[None], frozen=True):
    """`redirect` is the whole address that the browser ended up at."""

    server: str
    redirect: str


class LogOutOfMcp(Command[bool], frozen=True):
    """Delete a server's tokens. Returns whether their issuer revoked them too."""

    server: str
