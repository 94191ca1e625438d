"""Messages that wait for a run's next step."""

import click

from clai_tui.cli.options import json_option, workspace_filter
from clai_tui.cli.output import examples, print_json, result, table
from clai_tui.cli.session import connect
from clai_tui.cli.wording import relative
from clai_tui.protocol.tasks import EditQueued, ListQueued, WithdrawQueued


@click.group(epilog=examples("clai queue list -w web", 'clai queue edit k3v9x2mq "Only the last hour."'))
def queue() -> None:
    """List, edit and withdraw messages sent during a run."""


@queue.command("list")
@workspace_filter
@json_option
def list_(workspace: str | None, as_json: bool) -> None:
    """List the messages that no model has seen yet, oldest first."""
    waiting = connect().call(ListQueued(workspace))
    if as_json:
        print_json(waiting)
        return
    rows = [(m.run.id, m.run.workspace, m.run.agent, relative(m.run.created_at), m.text) for m in waiting]
    table(("RUN", "WORKSPACE", "TO", "SENT", "MESSAGE"), rows, "No message is queued.")


@queue.command()
@click.argument("run")
@click.argument("text", nargs=-1, required=True)
@json_option
def edit(run: str, text: tuple[str, ...], as_json: bool) -> None:
    """Replace a queued message's text. It keeps its place and its images."""
    edited = connect().call(EditQueued(run, " ".join(text)))
    result(as_json, edited, f"Message {edited.id} edited.")


@queue.command()
@click.argument("run")
@json_option
def withdraw(run: str, as_json: bool) -> None:
    """Take a queued message back. The run under way goes on."""
    withdrawn = connect().call(WithdrawQueued(run))
    result(as_json, withdrawn, f"Message {withdrawn.id} withdrawn.")
