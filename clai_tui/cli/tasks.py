"""Helpers' tasks."""

import click

from clai_tui.cli.follow import Follower
from clai_tui.cli.options import LIMIT, json_option, workspace_filter
from clai_tui.cli.output import examples, print_json, result, table
from clai_tui.cli.runs import show
from clai_tui.cli.session import AgentLabels, connect
from clai_tui.cli.wording import money, relative
from clai_tui.protocol.plain_text import count
from clai_tui.protocol.tasks import ListTasks, MessageTask, ReopenTask, ReviewTasks, StopTask

_task = click.argument("task_id", metavar="TASK")
_text = click.argument("text", nargs=-1, required=True)


@click.group(
    commands=[show],
    epilog=examples(
        "clai task list --unreviewed",
        'clai task message k3v9x2mq "Skip the vendored code."',
        "clai task reviewed k3v9x2mq",
    ),
)
def task() -> None:
    """See and steer the tasks that agents gave to helpers."""


@task.command("list")
@workspace_filter
@click.option("--unreviewed", is_flag=True, help="Only failed or blocked tasks that await review.")
@click.option("-n", "--limit", type=LIMIT, default=50, show_default=True, help="How many.")
@json_option
def list_(workspace: str | None, unreviewed: bool, limit: int, as_json: bool) -> None:
    """List tasks, newest first."""
    client = connect()
    found = client.call(ListTasks(workspace, unreviewed, limit))
    if as_json:
        print_json(found)
        return
    label = AgentLabels(client)
    rows = [
        (
            *(each.id, each.workspace, label(each.workspace, each.agent), each.outcome),
            *("needed" if each.needs_review else "", each.parent, relative(each.created_at)),
            *(money(each.usage), each.summary or each.title),
        )
        for each in found
    ]
    headers = ("TASK", "WORKSPACE", "AGENT", "OUTCOME", "REVIEW", "CALLER", "WHEN", "COST", "SUMMARY")
    table(headers, rows, "No task awaits review." if unreviewed else "No tasks yet.")


@task.command()
@_task
@json_option
def follow(task_id: str, as_json: bool) -> None:
    """Print a task's steps as they happen, then its verdict. Ctrl-C leaves it going."""
    follower = Follower(connect(), task_id, steps=True, stream=not as_json)
    follower.conclude(follower.until_finished(), as_json)


@task.command()
@_task
@_text
@json_option
def message(task_id: str, text: tuple[str, ...], as_json: bool) -> None:
    """Send a running task a message, which it reads at its next step."""
    queued = connect().call(MessageTask(task_id, " ".join(text)))
    result(as_json, queued, f"Message {queued.id} queued.")


@task.command(epilog=examples('clai wait "$(clai task reopen k3v9x2mq The host is back. Try again.)"'))
@_task
@_text
@json_option
def reopen(task_id: str, text: tuple[str, ...], as_json: bool) -> None:
    """Give an ended task another turn, and print that turn's id. Its caller gets the result."""
    turn = connect().call(ReopenTask(task_id, " ".join(text)))
    result(as_json, turn, turn.id)


@task.command()
@_task
@json_option
def stop(task_id: str, as_json: bool) -> None:
    """Stop a task and its own helpers, and return once they have ended."""
    ended = connect().call(StopTask(task_id))
    outcome = "stopped" if ended.status == "cancelled" else f"had already ended: {ended.status}"
    result(as_json, ended, f"Task {ended.id} {outcome}.")


@task.command(epilog=examples("clai task reviewed k3v9x2mq", "clai task reviewed -w web"))
@click.argument("tasks", nargs=-1)
@click.option("-w", "--workspace", metavar="NAME", help="With no task named, all of this workspace's.")
@json_option
def reviewed(tasks: tuple[str, ...], workspace: str | None, as_json: bool) -> None:
    """Mark failed or blocked tasks as reviewed, so that they stop flagging the Fleet."""
    cleared = connect().call(ReviewTasks(tasks, workspace))
    result(as_json, cleared, f"{count(len(cleared), 'task')} marked reviewed.")
