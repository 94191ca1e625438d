"""Adding, attaching and logging in to MCP servers."""

from clai_tui.config import mcp_catalog
from clai_tui.config.mcp_draft import Draft
from clai_tui.config.mcp_saving import import_servers, save_server
from clai_tui.config.mcp_servers import attachment, attachments_of, server_named
from clai_tui.protocol import mcp_setup
from clai_tui.protocol.commands import Change, SettingsFile
from clai_tui.protocol.errors import NotFound, UsageError
from clai_tui.protocol.mcp_setup import McpCatalogEntry, McpSaved
from clai_tui.server.context import Context


async def add(context: Context, command: mcp_setup.AddMcpServer) -> McpSaved:
    runtime = context.runtime
    draft = Draft(command.name, runtime.secrets.get, dict(command.settings))
    draft.take_keys_out()
    return await save_server(runtime.config, runtime.secrets, draft, command.replace)


async def import_pasted(context: Context, command: mcp_setup.ImportMcpServers) -> list[McpSaved]:
    return await import_servers(context.runtime.config, context.runtime.secrets, command)


def list_catalog(context: Context, command: mcp_setup.ListMcpCatalog) -> list[McpCatalogEntry]:
    return list(mcp_catalog.catalog().values())


async def install(context: Context, command: mcp_setup.InstallMcpServer) -> McpSaved:
    runtime = context.runtime
    draft = Draft(command.name or command.entry, runtime.secrets.get)
    mcp_catalog.fill(mcp_catalog.entry_named(command.entry), command.values, draft)
    return await save_server(runtime.config, runtime.secrets, draft, command.replace)


async def remove(context: Context, command: mcp_setup.RemoveMcpServer) -> list[str]:
    config, name = context.runtime.config, command.server
    settings, uses = server_named(config, name), list(attachments_of(config, name))
    users = [use.who for use in uses]
    if uses and not command.detach:
        raise UsageError(f"{name} is used by {', '.join(users)}. Detach it first, or add --detach.")
    for use in uses:
        config.edit(use.file, [Change(use.path, name, "remove")])
    config.edit(SettingsFile("config"), [Change(("mcp", name), action="unset")])
    await context.runtime.mcp.logins.forget(name, settings)
    return users


def attach(context: Context, command: mcp_setup.AttachMcpServer) -> str:
    config = context.runtime.config
    server_named(config, command.server)
    _team(context, command.workspace, command.agent)
    place = attachment(command.workspace, command.agent)
    config.edit(place.file, [Change(place.path, command.server, "add")])
    return place.who


def detach(context: Context, command: mcp_setup.DetachMcpServer) -> list[str]:
    config, name, workspace = context.runtime.config, command.server, command.workspace
    agents = _team(context, workspace, command.agent)
    file = SettingsFile("workspace", workspace)
    reaching = {attachment(workspace, agent).path for agent in (None, *agents)}
    uses = [
        use
        for use in attachments_of(config, name)
        if (use.file == file and (use.path in reaching or command.agent is None))
        or (use.file.kind == "agent" and use.file.name in agents)
    ]
    own = attachment(workspace, command.agent)
    taken = [use for use in uses if use == own or (command.agent is None and use.file == file)]
    others = [use.who for use in uses if use not in taken]
    if not taken:
        but = f" itself, but to {' and '.join(others)}" if others else ""
        raise NotFound(f"{name} is not attached to {own.who if command.agent else workspace}{but}.")
    config.edit(file, [Change(use.path, name, "remove") for use in taken])
    return others


async def start_login(context: Context, command: mcp_setup.StartMcpLogin) -> str | None:
    return await context.runtime.mcp_logins.start(command.server)


async def finish_login(context: Context, command: mcp_setup.FinishMcpLogin) -> None:
    await context.runtime.mcp_logins.finish(command.server, command.redirect)


async def log_out(context: Context, command: mcp_setup.LogOutOfMcp) -> bool:
    return await context.runtime.mcp_logins.log_out(command.server)


def _team(context: Context, workspace: str, agent: str | None) -> list[str]:
    """The agents that a command is about."""
    team = list(context.runtime.config.workspace(workspace).team)
    if agent is not None and agent not in team:
        raise NotFound(f'{workspace} has no agent "{agent}". Its team: {", ".join(team)}.')
    return [agent] if agent else team
