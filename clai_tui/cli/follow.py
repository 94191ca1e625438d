"""Following one run to its end, across restarts of the runtime."""

import sys
from contextlib import closing, suppress
from datetime import datetime

from clai_tui.cli.output import DIM, colour_of, out, print_json, say
from clai_tui.cli.session import AgentLabels, reconnect
from clai_tui.cli.wording import describe_call, request_card, spending, trouble
from clai_tui.client.connection import Client, Disconnected, NotRunning
from clai_tui.protocol import events
from clai_tui.protocol.commands import FollowTranscript, WaitRun
from clai_tui.protocol.errors import ClaiError
from clai_tui.protocol.inbox import Request
from clai_tui.protocol.messages import Message
from clai_tui.protocol.plain_text import one_line
from clai_tui.protocol.runs import Run


class Follower:
    """Tells each step once on stderr, and with `stream` writes replies to stdout as they come."""

    def __init__(self, client: Client, run: str, *, steps: bool, stream: bool = False) -> None:
        self._client = client
        self._asked = run
        self._run = run
        """The run whose steps are shown: the one asked for, or the one that took it in."""
        self._steps = steps
        self._stream = stream
        self._labels = AgentLabels(client)
        self._last_message = -1
        self._since: datetime | None = None
        self._background: dict[str, Run] = {}
        self._told: set[tuple[str, str]] = set()
        self._draft = ""
        self._last_reply = ""
        self._mid_line = False

    def until_finished(self) -> Run:
        try:
            while True:
                subscription = FollowTranscript(run=self._run, deltas=self._stream)
                with (
                    suppress(NotRunning, Disconnected),
                    closing(self._client.subscribe(subscription)) as feed,
                ):
                    for event in feed:
                        if finished := self._take(event):
                            same = finished.id == self._asked
                            return finished if same else self._client.call(WaitRun(self._asked))
                        if self._run != subscription.run:
                            break
                if self._run == subscription.run:
                    self._end_line()
                    reconnect(self._client.paths)
        finally:
            self._end_line()

    def conclude(self, run: Run, as_json: bool) -> None:
        """Print the result, and exit with 1 unless the run succeeded."""
        if as_json:
            print_json(run)
        elif run.output.strip() and run.output.strip() != self._last_reply.strip():
            out(run.output.rstrip("\n"))
        for notice in run.notices:
            self._tell_once("notice", notice, f"! {notice}", "yellow")
        for task in (task for task in self._background.values() if not task.finished):
            say(f"{task.agent} goes on in the background: clai task follow {task.id}", DIM)
        if run.report and (not self._steps or run.outcome == "alert"):
            say(f"Report ({run.report.status}): {run.report.summary}", colour_of(run.outcome))
        if not run.succeeded:
            say(f"Run {run.id} {run.status}{f': {run.error}' if run.error else '.'}", colour_of(run.status))
            sys.exit(ClaiError.exit_code)
        if sys.stderr.isatty():
            say(f"Run {run.id} {run.status}: {spending(run.usage)}", DIM)

    def _take(self, event: events.Event) -> Run | None:
        match event:
            case events.Delta(kind="text") if event.run == self._run:
                self._write(event.text)
            case events.Delta(kind="reset") if event.run == self._run:
                self._end_reply()
            case events.MessageAdded():
                self._message(event.message)
            case events.RequestChanged():
                self._request(event.request)
            case events.RunChanged():
                return self._change(event.run)
            case events.TranscriptSnapshot():
                return self._snapshot(event)
        return None

    def _snapshot(self, snapshot: events.TranscriptSnapshot) -> Run | None:
        for message in snapshot.page.messages:
            self._message(message)
        drafts = [delta.text for delta in snapshot.drafts if delta.kind == "text" and delta.run == self._run]
        self._catch_up("".join(drafts))
        for request in snapshot.inbox:
            self._request(request)
        return next(filter(None, [self._change(run) for run in snapshot.page.runs]), None)

    def _change(self, run: Run) -> Run | None:
        if run.id == self._run:
            if run.joined and not run.finished:
                self._run, self._since = run.joined, run.started_at
            return run if run.finished else None
        if run.background and not run.joined:
            self._background[run.id] = run
        if self._steps and run.finished and not run.joined:
            line = f"  {self._labels(run.workspace, run.agent)} {run.status}: {one_line(run.summary)}"
            self._tell_once("task", run.id, line, DIM)
        return None

    def _message(self, message: Message) -> None:
        if message.id <= self._last_message or message.run != self._run or not self._steps:
            return
        self._last_message = message.id
        if self._since and message.at < self._since:
            return
        if message.role == "assistant" and self._stream:
            self._catch_up(message.text)
            self._end_reply()
            self._last_reply = message.text.strip() or self._last_reply
        elif message.role == "notice":
            self._told.add(("notice", message.text))
            self._tell(f"! {message.text}", "yellow")
        if message.recalled:
            self._tell(f"> {one_line(message.recalled.label, 400)}", DIM)
        for call in message.calls:
            self._tell(f"> {one_line(describe_call(call))}", DIM)
        for result in filter(trouble, message.results):
            self._tell(f"  {trouble(result)}: {one_line(result.text)}", DIM)

    def _request(self, request: Request) -> None:
        if request.status == "pending":
            card = request_card(request, self._labels(request.workspace, request.agent))
            self._tell_once("request", request.id, f"Waiting for a person: {card}", "yellow")
        else:
            self._tell(f"{request.id} {request.status}", DIM)

    def _catch_up(self, whole: str) -> None:
        """Write what the screen lacks of `whole`, the reply so far."""
        if not whole.startswith(self._draft):
            if whole.strip() == self._draft.strip():
                return
            self._end_reply()
        self._write(whole[len(self._draft) :])

    def _write(self, text: str) -> None:
        if text and self._stream:
            out(text, end="")
            self._draft += text
            self._mid_line = not text.endswith("\n")

    def _end_line(self) -> None:
        if self._mid_line:
            self._mid_line = False
            out()

    def _end_reply(self) -> None:
        self._end_line()
        self._draft = ""

    def _tell(self, text: str, colour: str) -> None:
        self._end_line()
        say(text, colour)

    def _tell_once(self, kind: str, key: str, text: str, colour: str) -> None:
        if (kind, key) not in self._told:
            self._told.add((kind, key))
            self._tell(text, colour)
