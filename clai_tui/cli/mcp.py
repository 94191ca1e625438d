"""`clai mcp`: servers' health, their tools, and who may use them."""

import sys

import click

from clai_tui.cli.mcp_add import add, import_, install, registry
from clai_tui.cli.mcp_login import login, logout
from clai_tui.cli.mcp_serve import serve
from clai_tui.cli.mcp_wording import reach, server_info
from clai_tui.cli.options import json_option, workspace_option
from clai_tui.cli.output import examples, fields, out, print_json, result, say, table
from clai_tui.cli.session import connect
from clai_tui.protocol.errors import ClaiError
from clai_tui.protocol.mcp import (
    CallMcpTool,
    GetMcpLog,
    ListMcpServers,
    McpServerInfo,
    McpToolInfo,
    arguments_from,
)
from clai_tui.protocol.mcp_setup import AttachMcpServer, DetachMcpServer, RemoveMcpServer

_agent_option = click.option("-a", "--agent", metavar="NAME", help="Only this agent, not all of them.")
_cached_option = click.option("--cached", is_flag=True, help="As last seen, without starting any server.")


@click.group(
    invoke_without_command=True,
    epilog=examples(
        "clai mcp install linear && clai mcp login linear",
        "clai mcp add files -- npx -y @modelcontextprotocol/server-filesystem /srv/docs",
        "clai mcp attach files -w web",
    ),
)
@_cached_option
@json_option
@click.pass_context
def mcp(context: click.Context, cached: bool, as_json: bool) -> None:
    """Connect MCP servers. Alone, list their health and tools."""
    if context.invoked_subcommand is None:
        context.invoke(list_servers, server=None, cached=cached, as_json=as_json)


@mcp.command("list")
@click.argument("server", required=False)
@_cached_option
@json_option
def list_servers(server: str | None, cached: bool, as_json: bool) -> None:
    """List health and tools, or describe one server's."""
    servers = connect().call(ListMcpServers(server, connect=not cached))
    if as_json:
        print_json(servers)
    elif server:
        _describe(servers[0])
    else:
        rows = [(s.name, _state(s), reach(s), ", ".join(s.used_by), _tool_names(s)) for s in servers]
        empty = "No MCP servers yet. See `clai mcp registry`, `clai mcp add` and `clai mcp import`."
        table(("SERVER", "STATE", "REACH", "USED BY", "TOOLS"), rows, empty)
        for each in servers:
            if each.state in ("failed", "needs_login"):
                say(f"! {_trouble(each)}", "yellow")


def _state(server: McpServerInfo) -> str:
    return server.state.replace("_", " ")


def _trouble(server: McpServerInfo) -> str:
    if server.state == "needs_login":
        return f"{server.name} needs login: clai mcp login {server.name}"
    return f"{server.name}: {server.detail}"


def _tool_names(server: McpServerInfo) -> str:
    return f"{len(server.tools)}: {', '.join(tool.tool for tool in server.tools)}" if server.tools else ""


def _describe(server: McpServerInfo) -> None:
    def about(tool: McpToolInfo) -> str:
        if tool.problem:
            return f"(not offered: {tool.problem})"
        return f"(destructive) {tool.description}" if tool.destructive else tool.description

    fields(
        [
            ("Server", f"{server.name} ({server.transport})"),
            ("Target", server.target),
            ("State", f"{_state(server)}: {server.detail}" if server.detail else _state(server)),
            ("Reach", reach(server, paths=True)),
            ("Used by", ", ".join(server.used_by) or "nobody"),
        ]
    )
    out()
    table(("TOOL", "DESCRIPTION"), [(tool.name, about(tool)) for tool in server.tools], "No tools are known.")


@mcp.command()
@click.argument("server")
@click.option("--detach", is_flag=True, help="Also take it from every agent that uses it.")
@json_option
def rm(server: str, detach: bool, as_json: bool) -> None:
    """Remove a server and its login. Stored secrets stay."""
    users = connect().call(RemoveMcpServer(server, detach))
    detached = f", and detached it from {', '.join(users)}" if users else ""
    result(as_json, {"name": server, "detached_from": users}, f"Removed {server}{detached}.")


@mcp.command(epilog=examples("clai mcp attach files -w web", "clai mcp attach github -w web -a reviewer"))
@click.argument("server")
@workspace_option
@_agent_option
@json_option
def attach(server: str, workspace: str, agent: str | None, as_json: bool) -> None:
    """Give a server to a workspace's agents, or to one."""
    client = connect()
    who = client.call(AttachMcpServer(server, workspace, agent))
    info = server_info(client.beside(workspace), server)
    attached = {"workspace": workspace, "agent": agent, "server": info}
    result(as_json, attached, f"Attached {server} to {who}: {reach(info, paths=True)}")
    if info.transport == "stdio" and not info.sandbox:
        say(f"! {server} runs outside the sandbox, with all your rights, whatever the agent's are.", "yellow")
    elif info.transport == "stdio" and info.network == "host":
        say(f"! {server} can reach any host, whatever the agent's own network setting.", "yellow")


@mcp.command()
@click.argument("server")
@workspace_option
@_agent_option
@json_option
def detach(server: str, workspace: str, agent: str | None, as_json: bool) -> None:
    """Take a server from a workspace's agents, or from one."""
    still = connect().call(DetachMcpServer(server, workspace, agent))
    detached = {"server": server, "workspace": workspace, "agent": agent, "still_attached_to": still}
    result(as_json, detached, f"Detached {server} from {workspace}{f'/{agent}' if agent else ''}.")
    for who in still:
        say(f"! It is still attached to {who}.", "yellow")


@mcp.command()
@click.argument("server")
@json_option
def logs(server: str, as_json: bool) -> None:
    """Print the end of a server's log."""
    log = connect().call(GetMcpLog(server))
    if log or as_json:
        result(as_json, {"server": server, "log": log}, log.rstrip("\n"))
    else:
        say(f"{server} has logged nothing.")


@mcp.command(epilog=examples("""clai mcp call files__list_directory '{"path": "/srv/docs"}'"""))
@click.argument("tool", metavar="SERVER__TOOL")
@click.argument("arguments", metavar="[JSON]", default="{}")
@json_option
def call(tool: str, arguments: str, as_json: bool) -> None:
    """Call one tool. `-` reads the JSON from stdin."""
    parsed = arguments_from(sys.stdin.buffer.read() if arguments == "-" else arguments)
    reply = connect().call(CallMcpTool(tool, parsed))
    result(as_json, reply, reply.text)
    if reply.images and not as_json:
        say(f"The result has {len(reply.images)} image(s), which --json includes.")
    if reply.is_error:
        sys.exit(ClaiError.exit_code)


for _command in (add, import_, install, registry, login, logout, serve):
    mcp.add_command(_command)
