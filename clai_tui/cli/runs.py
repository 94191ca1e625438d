"""Listing, reading, awaiting and cancelling runs."""

from textwrap import indent

import click

from clai_tui.cli.follow import Follower
from clai_tui.cli.options import LIMIT, json_option, workspace_filter
from clai_tui.cli.output import DIM, examples, fields, out, print_json, result, table
from clai_tui.cli.session import AgentLabels, connect, mention_stale_hosts
from clai_tui.cli.wording import clock, describe_call, money, relative, spending, trouble
from clai_tui.protocol.commands import CancelRun, ListRuns, ShowRun
from clai_tui.protocol.messages import Image, Part, Text, Thinking, ToolCall, ToolResult
from clai_tui.protocol.plain_text import printable
from clai_tui.protocol.runs import Run, Transcript

_RESULT_LINES = 20


@click.command(epilog=examples("clai runs -w web --schedule errors -n 10"))
@workspace_filter
@click.option("--schedule", metavar="NAME", help="Only this schedule's runs.")
@click.option("--tasks", is_flag=True, help="List the helpers' runs instead.")
@click.option("-n", "--limit", type=LIMIT, default=50, show_default=True, help="How many.")
@json_option
def runs(workspace: str | None, schedule: str | None, tasks: bool, limit: int, as_json: bool) -> None:
    """List runs, newest first."""
    client = connect()
    found = client.call(ListRuns(workspace, schedule, tasks, limit))
    if not workspace:
        mention_stale_hosts(client)
    if as_json:
        print_json(found)
        return
    label = AgentLabels(client)
    rows = [
        (
            *(run.id, run.workspace, label(run.workspace, run.agent), run.outcome, _trigger(run)),
            *(relative(run.created_at), money(run.usage), run.summary or run.title),
        )
        for run in found
    ]
    table(
        ("RUN", "WORKSPACE", "AGENT", "OUTCOME", "TRIGGER", "WHEN", "COST", "SUMMARY"), rows, "No runs yet."
    )


@click.command(epilog=examples("clai show RUN", "clai show RUN --full --json"))
@click.argument("run")
@click.option(
    "--full", is_flag=True, help=f"Show thinking, all arguments, and results past {_RESULT_LINES} lines."
)
@json_option
def show(run: str, full: bool, as_json: bool) -> None:
    """Show a run with every step, its helpers' too."""
    client = connect()
    shown = client.call(ShowRun(run))
    if as_json:
        print_json(shown)
        return
    label = AgentLabels(client)
    fields(
        [
            ("run", shown.id),
            ("workspace", shown.workspace),
            ("agent", label(shown.workspace, shown.agent)),
            ("status", shown.status),
            ("error", shown.error),
            ("report", shown.report and f"{shown.report.status}: {shown.report.summary}"),
            ("notices", "\n".join(shown.notices)),
            ("trigger", _trigger(shown)),
            ("model", _model(shown)),
            ("step", shown.step),
            ("caller", shown.parent),
            ("joined", shown.joined),
            ("origin", shown.origin),
            ("started", clock(shown.started_at)),
            ("finished", clock(shown.finished_at)),
            ("usage", spending(shown.usage)),
        ]
    )
    _print_steps(shown, label, full, margin="")


@click.command(epilog=examples('clai wait "$(clai schedule run -w web errors)"'))
@click.argument("run")
@json_option
def wait(run: str, as_json: bool) -> None:
    """Wait for a run to end, and print its final reply.

    Exits with 1 unless it ended ok or warnings. Ctrl-C leaves the run going.
    """
    follower = Follower(connect(), run, steps=False)
    follower.conclude(follower.until_finished(), as_json)


@click.command(epilog=examples("clai cancel RUN"))
@click.argument("run")
@json_option
def cancel(run: str, as_json: bool) -> None:
    """Cancel a run with its tasks, and return once they have ended.

    For a run that has ended, this stops the background tasks that it left going.
    """
    ended = connect().call(CancelRun(run))
    outcome = "cancelled" if ended.status == "cancelled" else f"had already ended: {ended.status}"
    result(as_json, ended, f"Run {ended.id} {outcome}.")


def _model(run: Run) -> str | None:
    return f"{run.model} ({run.model_rule})" if run.model_rule else run.model


def _trigger(run: Run) -> str:
    named = (("schedule", run.schedule), ("pipeline", run.pipeline), ("joined", run.joined))
    trigger = ", ".join(f"{kind} {name}" for kind, name in named if name) or run.trigger
    return trigger if run.count == 1 else f"{trigger} (x{run.count})"


def _print_steps(run: Transcript, label: AgentLabels, full: bool, margin: str) -> None:
    calls = {call.id for message in run.messages for call in message.calls}
    for message in run.messages:
        if message.role != "tool":
            speaker = label(run.workspace, run.agent) if message.role == "assistant" else message.role
            speaker = "task result" if message.origin.startswith("task:") else speaker
            out(f"\n{margin}{speaker}{' (interrupted)' if message.interrupted else ''}:", "cyan")
        if recalled := message.recalled:
            out(indent(recalled.text.strip() if full else f"({recalled.label})", margin + "  "), DIM)
        for part in message.parts:
            if text := printable(_describe(part, full)).rstrip():
                out(indent(text, margin + "  "), None if isinstance(part, Text) else DIM)
            for task in run.tasks:
                if isinstance(part, ToolCall) and task.call == part.id:
                    _print_task(task, label, full, margin + "      ")
    for task in (task for task in run.tasks if task.call not in calls):
        heading = f"Step {task.step}" if task.step else "Follow-up"
        out(f"\n{margin}{heading} ({label(task.workspace, task.agent)}):", "cyan")
        _print_task(task, label, full, margin + "      ")


def _print_task(task: Transcript, label: AgentLabels, full: bool, margin: str) -> None:
    _print_steps(task, label, full, margin)
    on = f" on {_model(task)}" if task.model else ""
    out(f"{margin}run {task.id} {task.status}{on}\n", DIM)


def _describe(part: Part, full: bool) -> str:
    match part:
        case Text():
            return part.text
        case Thinking() if full:
            return f"(thinking) {part.text}"
        case Image():
            return f"({part.media_type}, {len(part.data):,} bytes)"
        case ToolCall():
            return f"> {part.name} {part.arguments}" if full else f"> {describe_call(part)}"
        case ToolResult():
            lines = part.text.splitlines()
            if not full and len(lines) > _RESULT_LINES:
                lines[_RESULT_LINES:] = [f"({len(lines) - _RESULT_LINES:,} more lines; --full shows them)"]
            heading = [f"({trouble(part)})"] if trouble(part) else []
            return indent("\n".join([*heading, *lines]), "  ")
    return ""
