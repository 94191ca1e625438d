"""`clai mcp serve`."""

import click

from clai_tui.cli.output import examples
from clai_tui.cli.session import connect
from clai_tui.protocol.commands import ListAgents


@click.command(
    epilog=examples("claude mcp add clai -- clai mcp serve", "ssh web1 clai mcp serve --read-only")
)
@click.option("--read-only", is_flag=True, help="Offer only the tools that change nothing.")
@click.option("-w", "--workspace", metavar="NAME", help="Offer this workspace's own tools instead.")
@click.option("--plain-names", is_flag=True, help="With -w, name tools SERVER-TOOL, as Grok needs.")
def serve(read_only: bool, workspace: str | None, plain_names: bool) -> None:
    """Let an outside agent drive clai, over MCP on stdio.

    It can start and follow runs, read files and manage schedules, but not answer approvals or change policy.
    With -w it gets that workspace's memory, schedules and MCP servers, under the main agent's rules.
    """
    from clai_tui.client.mcp_stdio import serve_stdio
    from clai_tui.client.workspace_tools import Scope

    if workspace is not None:
        connect().call(ListAgents(workspace))  # a misspelt name fails here, not at each call
    serve_stdio(connect, "read" if read_only else "run", Scope(workspace, plain_names) if workspace else None)
