"""Reading and following what runs said and did."""

from collections.abc import AsyncGenerator
from typing import Literal

from msgspec.structs import asdict

from clai_tui.protocol.commands import FollowTranscript, OlderMessages, Watch
from clai_tui.protocol.errors import UsageError
from clai_tui.protocol.events import (
    ChatChanged,
    Cursor,
    Delta,
    DurableEvent,
    MessageAdded,
    RequestChanged,
    RunChanged,
    TranscriptPage,
    TranscriptSnapshot,
)
from clai_tui.protocol.runs import Run, Transcript
from clai_tui.runtime.bus import Bus, as_line
from clai_tui.runtime.drafts import Drafts
from clai_tui.runtime.journal import Journal
from clai_tui.runtime.signal import Signal
from clai_tui.store.chats import ChatRows

_Source = tuple[Literal["run", "timeline"], str]
_ANY_DELTAS = "deltas"
_ENDED_RUNS = 100
_SCHEDULED_BESIDE_A_CHAT = 3


def _source(workspace: str | None, run: str | None) -> _Source:
    if run:
        return "run", run
    if workspace:
        return "timeline", workspace
    raise UsageError("Name a workspace or a run.")


class Transcripts:
    def __init__(self, journal: Journal, bus: Bus) -> None:
        self._store = journal.store
        self._bus = bus
        self._committed = Signal()
        self.drafts = Drafts(lambda: bus.has_subscribers(_ANY_DELTAS), self._publish_delta)
        journal.listeners.append(self._publish)

    def show(self, run: Run) -> Transcript:
        """A message that joined a run shows that run's steps from then on."""
        messages = self._store.messages.of_run(run.joined or run.id)
        if run.joined and run.started_at:
            messages = [message for message in messages if message.at >= run.started_at]
        tasks = [self.show(task) for task in self._store.runs.tasks(run.id) if not task.joined]
        return Transcript(**asdict(run), messages=messages, tasks=tasks)

    def older(self, command: OlderMessages) -> TranscriptPage:
        return self._page(_source(command.workspace, command.run), command.before, [], command.chat)

    def follow(self, command: FollowTranscript) -> AsyncGenerator[bytes]:
        source = by, key = _source(command.workspace, command.run)
        topics = [f"{by} {key}", *([f"deltas {by} {key}", _ANY_DELTAS] if command.deltas else [])]
        return self._bus.follow(topics, lambda: self._snapshot(source, command.deltas, command.chat))

    def announce(self, change: ChatChanged) -> None:
        self._bus.publish(change, [f"timeline {change.workspace}"])

    async def watch(self, command: Watch) -> AsyncGenerator[bytes]:
        """Reads from the store, so a slow watcher costs no memory."""
        events = self._store.events
        cursor = events.last_seq() if command.after is None else command.after
        if events.can_resume(cursor):
            yield as_line(Cursor(seq=cursor))
        while True:
            if not events.can_resume(cursor):
                cursor = events.last_seq()
                yield as_line(Cursor(seq=cursor, gap=True))
            elif cursor == events.last_seq():
                await self._committed.next()
            else:
                bodies, cursor = events.page(cursor, command.workspace)
                yield b"".join(body + b"\n" for body in bodies)

    def _page(self, source: _Source, before: int | None, also: list[str], chat: str | None) -> TranscriptPage:
        by, key = source
        if chat and by == "timeline":
            messages, more = self._store.messages.page("chat", chat, before, timeline=key)
        else:
            messages, more = self._store.messages.page(by, key, before)
        shown = {*also, *(message.run for message in messages)}
        if by == "timeline" and before is None:
            # A missed slot or a failed check leaves no message, and must show all the same.
            ended = self._store.runs.outcomes(key, _ENDED_RUNS)
            if chat:
                ended = [run for run in ended if run.schedule][:_SCHEDULED_BESIDE_A_CHAT]
            shown.update(r.id for r in ended if not more or (r.finished_at or r.created_at) >= messages[0].at)
        runs = self._store.runs.with_tasks(shown)
        titles = ChatRows(self._store.db).titles({run.chat for run in runs})
        return TranscriptPage(messages=messages, runs=runs, more=more, titles=titles)

    def _snapshot(self, source: _Source, deltas: bool, chat: str | None) -> TranscriptSnapshot:
        by, key = source
        if by == "run":
            workspace, live = self._store.runs.get(key).workspace, [key]
        else:
            workspace, live = key, [run.id for run in self._store.runs.unfinished(key) if not run.parent]
        page = self._page(source, None, live, chat)
        runs = {run.id for run in page.runs}
        return TranscriptSnapshot(
            seq=self._store.events.last_seq(),
            page=page,
            inbox=[r for r in self._store.requests.pending(workspace) if by == "timeline" or r.task in runs],
            drafts=self.drafts.snapshot(live) if deltas else [],
        )

    def _publish_delta(self, delta: Delta, timeline: str | None) -> None:
        self._bus.publish(delta, [f"deltas run {delta.run}", f"deltas timeline {timeline or ''}"])

    def _publish(self, event: DurableEvent) -> None:
        self._committed.fire()
        timeline = f"timeline {event.workspace}"
        match event:
            case MessageAdded(message=message):
                self._bus.publish(event, [f"run {message.run}", *([timeline] if event.in_timeline else [])])
            case RunChanged(run=run):
                self._bus.publish(event, [timeline, f"run {run.id}", *self._followers_of(run.parent)])
            case RequestChanged(request=request):
                self._bus.publish(event, [timeline, *self._followers_of(request.task)])

    def _followers_of(self, run: str | None) -> list[str]:
        return [f"run {caller.id}" for caller in self._store.runs.lineage(run)] if run else []
