"""`clai mcp serve`."""

import click

from clai_tui.cli.output import examples
from clai_tui.cli.session import connect


@click.command(
    epilog=examples("claude mcp add clai -- clai mcp serve", "ssh web1 clai mcp serve --read-only")
)
@click.option("--read-only", is_flag=True, help="Offer only the tools that change nothing.")
def serve(read_only: bool) -> None:
    """Let an outside agent drive clai, over MCP on stdio.

    It can start and follow runs, read files and manage schedules, but not answer approvals or change policy.
    """
    from clai_tui.client.mcp_stdio import serve_stdio

    serve_stdio(connect, "read" if read_only else "run")
