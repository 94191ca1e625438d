"""Finding a configured MCP server, and the places that attach it."""

from collections.abc import Iterator
from dataclasses import dataclass

from clai_tui.config.errors import suggestion
from clai_tui.config.live import LiveConfig
from clai_tui.config.models.mcp import McpServer
from clai_tui.protocol.commands import SettingsFile
from clai_tui.protocol.errors import NotFound
from clai_tui.protocol.plain_text import exact
from clai_tui.protocol.runs import MAIN_AGENT


@dataclass(frozen=True)
class Attachment:
    """A list of servers in a settings file."""

    file: SettingsFile
    path: tuple[str, ...]
    who: str


def server_named(config: LiveConfig, name: str) -> McpServer:
    servers = config.home().mcp
    if name not in servers:
        if config.home_errors:
            raise config.home_errors[0]
        hint = suggestion(name, servers, "`clai mcp` lists them")
        raise NotFound(exact(f'there is no MCP server "{name[:80]}"{hint}'))
    return servers[name]


def attachment(workspace: str, agent: str | None) -> Attachment:
    file = SettingsFile("workspace", workspace)
    if agent is None:
        return Attachment(file, ("mcp",), f"every agent in {workspace}")
    path = ("agent", "mcp") if agent == MAIN_AGENT else ("team", agent, "mcp")
    return Attachment(file, path, f"{workspace}/{agent}")


def attachments_of(config: LiveConfig, server: str) -> Iterator[Attachment]:
    config.refresh()
    for name, workspace in config.known.items():
        settings = workspace.settings
        lists = {None: settings.mcp, MAIN_AGENT: settings.agent.mcp}
        lists.update((agent, member.mcp) for agent, member in settings.team.items())
        yield from (attachment(name, agent) for agent, servers in lists.items() if server in servers)
    for name, shared in config.library().items():
        if server in shared.mcp:
            yield Attachment(SettingsFile("agent", name), ("mcp",), f"the library agent {name}")
