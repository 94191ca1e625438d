"""What waits for a person, and answering it."""

import getpass
import os
from typing import Literal

import click

from clai_tui.cli.options import json_option, workspace_filter
from clai_tui.cli.output import examples, out, print_json, result, say
from clai_tui.cli.session import AgentLabels, connect, mention_stale_hosts
from clai_tui.cli.wording import request_card
from clai_tui.protocol.commands import Decide, ListRequests
from clai_tui.protocol.inbox import Scope
from clai_tui.protocol.plain_text import exact


def operator() -> str:
    """Who decides, for the audit."""
    try:
        return f"{getpass.getuser()} (cli)"
    except OSError:
        return f"uid {os.getuid()} (cli)"


@click.command(epilog=examples("clai inbox", "clai inbox -w web --json"))
@workspace_filter
@json_option
def inbox(workspace: str | None, as_json: bool) -> None:
    """List what waits for a person, oldest first."""
    client = connect()
    requests = client.call(ListRequests(workspace))
    if not workspace:
        mention_stale_hosts(client)
    label = AgentLabels(client)
    if as_json:
        print_json(requests)
    elif requests:
        out("\n\n".join(request_card(each, label(each.workspace, each.agent)) for each in requests))
    else:
        say("Nothing is waiting.")


@click.command(epilog=examples("clai approve ID", "clai approve ID --always"))
@click.argument("request", metavar="ID")
@click.option("--always", is_flag=True, help="Save the grant, so that it is not asked for again.")
@click.option("--domain", is_flag=True, help="For a host: always allow its whole parent domain.")
@json_option
def approve(request: str, always: bool, domain: bool, as_json: bool) -> None:
    """Approve a request: a command once, a path or host for the run."""
    _decide(request, "approve", as_json, scope="domain" if domain else "always" if always else "once")


@click.command(epilog=examples('clai deny ID --reason "Open a pull request instead."'))
@click.argument("request", metavar="ID")
@click.option("--reason", default="", help="Tell the agent why.")
@json_option
def deny(request: str, reason: str, as_json: bool) -> None:
    """Deny a request."""
    _decide(request, "deny", as_json, text=reason)


@click.command(epilog=examples('clai answer ID "Use the staging server."'))
@click.argument("request", metavar="ID")
@click.argument("text", nargs=-1, required=True)
@json_option
def answer(request: str, text: tuple[str, ...], as_json: bool) -> None:
    """Answer a question, or give a run at its budget a new cap."""
    _decide(request, "answer", as_json, text=" ".join(text))


def _decide(
    request: str,
    decision: Literal["approve", "deny", "answer"],
    as_json: bool,
    scope: Scope = "once",
    text: str = "",
) -> None:
    decided = connect().call(Decide(request, decision, operator(), scope, text))
    saved = {"once": "", "always": ", always", "domain": f", always for {decided.domain}"}[decided.scope]
    result(as_json, decided, exact(f"{decided.status.capitalize()}{saved}: {decided.summary}"))
