"""`clai watch`."""

from collections.abc import Iterator
from contextlib import closing, suppress
from datetime import datetime

import click

from clai_tui.cli.options import workspace_filter
from clai_tui.cli.output import DIM, examples, out, print_json, say
from clai_tui.cli.session import AgentLabels, connect, reconnect
from clai_tui.cli.wording import describe_call, trouble
from clai_tui.client.connection import Disconnected, NotRunning
from clai_tui.protocol import events
from clai_tui.protocol.commands import Watch
from clai_tui.protocol.hosts import host_of
from clai_tui.protocol.plain_text import exact, one_line


@click.command(epilog=examples("clai watch -w web", """clai watch --json | jq 'select(.type == "alert")'"""))
@workspace_filter
@click.option(
    "--after", type=click.IntRange(0), metavar="SEQ", help="Replay the events after this one first."
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON event a line.")
def watch(workspace: str | None, after: int | None, as_json: bool) -> None:
    """Print runs, steps, requests and alerts as they happen."""
    client = connect()
    statuses: dict[str, str] = {}
    hosts: dict[str, int] = {}  # each numbers its own events
    while True:
        watched = Watch(after, workspace, None if workspace else hosts)
        with suppress(NotRunning, Disconnected), closing(client.subscribe(watched)) as feed:
            for event in feed:
                if not isinstance(event, events.Cursor | events.DurableEvent):
                    continue
                host = event.host if isinstance(event, events.Cursor) else host_of(event.workspace)
                if host and not workspace:
                    hosts[host] = event.seq
                else:
                    after = event.seq
                if isinstance(event, events.Cursor):
                    words = "Some earlier events are gone; watching from here." if event.gap else "Watching."
                    say(f"{host}: {words}" if host else words, DIM)
                elif as_json:
                    print_json(event, indent=None)
                else:
                    for line in _lines(event, AgentLabels(client), statuses):
                        out(f"{datetime.now().astimezone():%H:%M:%S}  {event.workspace}  {line}")
        reconnect(client.paths)


def _lines(event: events.DurableEvent, label: AgentLabels, statuses: dict[str, str]) -> Iterator[str]:
    """`statuses` holds the last one told of each unfinished run."""
    match event:
        case events.RunChanged(run=run) if statuses.get(run.id) != run.status:
            statuses[run.id] = run.status
            if run.finished:
                del statuses[run.id]
            about = one_line(run.summary if run.finished else run.title)
            yield f"{run.id}  {label(run.workspace, run.agent)} {run.outcome}: {about}"
        case events.MessageAdded(message=message):
            if text := one_line(message.text):
                yield f"{message.run}  {message.role}: {text}"
            for call in message.calls:
                yield f"{message.run}  > {one_line(describe_call(call))}"
            for result in message.results:
                yield f"{message.run}  {trouble(result) or 'result'}: {one_line(result.text)}"
        case events.RequestChanged(request=request):
            summary = exact(request.summary).replace("\n", "\\n")
            asker = label(request.workspace, request.agent) or "clai"
            yield f"{request.id}  {request.kind} request of {asker}, {request.status}: {summary}"
        case events.Alerted():
            yield f"ALERT {one_line(event.title)}: {one_line(event.text)}"
