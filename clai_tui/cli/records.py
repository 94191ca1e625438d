"""What was spent, what was decided, and a copy of it all."""

import os
from typing import Literal

import click

from clai_tui.cli.options import LIMIT, json_option, workspace_filter
from clai_tui.cli.output import examples, print_json, result, table
from clai_tui.cli.session import AgentLabels, connect, mention_stale_hosts
from clai_tui.cli.wording import clock, money
from clai_tui.protocol.commands import Backup, GetUsage, ListAudit
from clai_tui.protocol.plain_text import exact
from clai_tui.protocol.runs import Usage, UsageRow


@click.command(epilog=examples("clai usage --by day --days 7", "clai usage --by schedule -w web"))
@click.option(
    "--by",
    type=click.Choice(["workspace", "schedule", "model", "day"]),
    default="workspace",
    show_default=True,
    help="How to group.",
)
@workspace_filter
@click.option("--days", type=LIMIT, default=30, show_default=True, help="How far back.")
@json_option
def usage(
    by: Literal["workspace", "schedule", "model", "day"], workspace: str | None, days: int, as_json: bool
) -> None:
    """Show tokens and cost."""
    client = connect()
    found = client.call(GetUsage(by, workspace, days))
    if not workspace:
        mention_stale_hosts(client)
    if as_json:
        print_json(found)
        return
    if len(found) > 1:
        total = sum((row.usage for row in found), Usage())
        found.append(UsageRow("(total)", sum(row.calls for row in found), total))
    rows = [
        (
            *(row.key, f"{row.calls:,}", f"{row.usage.input_tokens:,}", f"{row.usage.cache_read_tokens:,}"),
            *(f"{row.usage.output_tokens:,}", money(row.usage)),
        )
        for row in found
    ]
    table((by.upper(), "CALLS", "INPUT", "CACHED", "OUTPUT", "COST"), rows, "No model calls in that time.")


@click.command(epilog=examples("clai audit -w web -n 20", "clai audit --run RUN --json"))
@workspace_filter
@click.option("--run", metavar="RUN", help="Only this run.")
@click.option("-n", "--limit", type=LIMIT, default=100, show_default=True, help="How many.")
@json_option
def audit(workspace: str | None, run: str | None, limit: int, as_json: bool) -> None:
    """List tool calls and decisions, and who made them."""
    client = connect()
    entries = client.call(ListAudit(workspace, run, limit))
    if not workspace:
        mention_stale_hosts(client)
    if as_json:
        print_json(entries)
        return
    label = AgentLabels(client)
    rows = [
        (
            *(clock(each.at), each.workspace, label(each.workspace, each.agent), each.action, each.decision),
            f"{each.decided_by} ({each.rule})" if each.rule else each.decided_by,
            exact(each.subject).replace("\n", "\\n"),
        )
        for each in entries
    ]
    table(("TIME", "WORKSPACE", "AGENT", "ACTION", "DECISION", "BY", "SUBJECT"), rows, "Nothing is recorded.")


@click.command(epilog=examples("clai backup ~/clai-backup.db"))
@click.argument("file", required=False, type=click.Path(dir_okay=False))
@json_option
def backup(file: str | None, as_json: bool) -> None:
    """Copy the database to a new file, while work goes on.

    Prints the file's path, by default under the state folder. Settings and workspaces are ordinary files;
    back them up as such.
    """
    written = connect().call(Backup(file and os.path.abspath(file)))
    result(as_json, {"path": written}, written)
