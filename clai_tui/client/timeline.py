"""A workspace's timeline or one run as a client knows it, folded from `FollowTranscript`."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from msgspec.structs import replace

from clai_tui.protocol.events import (
    ChatChanged,
    Delta,
    Event,
    MessageAdded,
    RequestChanged,
    RunChanged,
    TranscriptPage,
    TranscriptSnapshot,
)
from clai_tui.protocol.fleet_state import fold_request
from clai_tui.protocol.inbox import Request
from clai_tui.protocol.messages import Message
from clai_tui.protocol.runs import Run

_LIVE_OUTPUT_CHARACTERS = 8000


def fold_skipped(runs: Iterable[Run]) -> list[Run]:
    """A check that finds nothing every minute is one run with a count, not a thousand. Oldest first."""
    folded: list[Run] = []
    skips: dict[tuple[str | None, str | None], Run] = {}
    for run in runs:
        if run.status != "skipped":
            folded += (*skips.values(), run)
            skips.clear()
        else:
            earlier = skips.pop((run.schedule, run.error), None)
            skips[run.schedule, run.error] = replace(run, count=run.count + earlier.count) if earlier else run
    return [*folded, *skips.values()]


@dataclass
class Draft:
    """A reply on its way, in the pieces it came in."""

    thinking: list[str] = field(default_factory=list)
    text: list[str] = field(default_factory=list)


class Timeline:
    def __init__(self, run: str | None = None) -> None:
        self.only_run = run
        self.loaded = False
        self.more = False
        self.runs: dict[str, Run] = {}
        self.messages: dict[str, dict[int, Message]] = {}
        """By run, then by id."""
        self.tasks: dict[str, Run] = {}
        """By the call that delegated each."""
        self.titles: dict[str, str] = {}
        """By chat."""
        self.chat_changes = 0
        """Grows whenever a chat's title, size or cost, or which one is current, may have changed."""
        self.steps: dict[str, dict[int, Message]] = {}
        """The messages of pipelines' steps under way, which are no part of the timeline's pages."""
        self.requests: dict[str, Request] = {}
        self.drafts: dict[str, Draft] = {}
        self.outputs: dict[str, str] = {}
        """The end of what each running call has printed."""
        self.changed: set[str] = set()
        """Runs that changed in more than their draft. The reader empties it."""

    def apply(self, event: Event) -> None:
        match event:
            case TranscriptSnapshot():
                self._start_over(event)
            case RunChanged():
                self._set_run(event.run)
                self.chat_changes += event.run.trigger in ("chat", "wake")
            case ChatChanged():
                self._change_chat(event)
            case MessageAdded() if event.in_timeline or event.message.run == self.only_run:
                self._add_message(event.message)
            case RequestChanged():
                fold_request(self.requests, event.request)
                self.changed.update(filter(None, (event.request.run, event.request.task)))
            case Delta():
                self._add_delta(event)

    def apply_to_step(self, step: Run, event: Event) -> None:
        """From the step's own `FollowTranscript`."""
        messages = self.steps.setdefault(step.id, {})
        match event:
            case TranscriptSnapshot():
                messages.update((message.id, message) for message in event.page.messages)
                self.drafts.pop(step.id, None)
                for delta in event.drafts:
                    self._add_delta(delta)
            case MessageAdded():
                messages[event.message.id] = event.message
                self._replace_drafts(event.message)
            case Delta():
                self._add_delta(event)
        if not isinstance(event, Delta) or event.kind == "output":
            self.changed.add(step.parent or "")

    def forget_step(self, step: str) -> None:
        self.steps.pop(step, None)
        self.drafts.pop(step, None)

    def add_older(self, page: TranscriptPage) -> None:
        self.titles = page.titles | self.titles
        self.more = page.more
        for run in page.runs:
            if run.id not in self.runs:
                self._set_run(run)
        for message in page.messages:
            self._keep(message)

    @property
    def size(self) -> int:
        return sum(map(len, self.messages.values()))

    @property
    def oldest_message(self) -> int | None:
        return min((min(messages) for messages in self.messages.values()), default=None)

    def shown_runs(self) -> list[Run]:
        """In the order they ended, so that those still going are at the bottom."""
        only = self.only_run
        runs = (r for r in self.runs.values() if (r.id == only if only else not (r.parent or r.joined)))
        return sorted(runs, key=lambda run: (not run.finished, run.finished_at or run.created_at))

    def forget_older(self, keep: int) -> None:
        """Bound the memory of a view left open for weeks. What goes can be paged in again."""
        if self.size <= 2 * keep:
            return
        everything = (message for messages in self.messages.values() for message in messages.values())
        kept = sorted(everything, key=lambda message: message.id)[-keep:]
        self.changed.update(self.runs)
        self.messages = {}
        for message in kept:
            self._keep(message)
        runs = [
            run
            for run in self.runs.values()
            if run.id in self.messages
            or run.parent in self.messages
            or not run.finished_at
            or run.finished_at >= kept[0].at
        ]
        self._replace_runs(runs)
        self.more = True

    def _start_over(self, snapshot: TranscriptSnapshot) -> None:
        self.changed.update(self.runs)
        self.messages, self.outputs, self.titles = {}, {}, {}
        self.drafts = {run: draft for run, draft in self.drafts.items() if run in self.steps}
        self.chat_changes += 1
        self._replace_runs(())
        self.add_older(snapshot.page)
        self.requests = {request.id: request for request in snapshot.inbox}
        for delta in snapshot.drafts:
            self._add_delta(delta)
        self.loaded = True

    def _change_chat(self, change: ChatChanged) -> None:
        self.chat_changes += 1
        self.changed.update(run.id for run in self.runs.values() if run.chat == change.chat)
        if change.chat and change.title:
            self.titles[change.chat] = change.title

    def _replace_runs(self, runs: Iterable[Run]) -> None:
        self.runs, self.tasks = {}, {}
        for run in runs:
            self._set_run(run)

    def _set_run(self, run: Run) -> None:
        self.runs[run.id] = run
        self.changed.add(run.id)
        if run.parent:
            self.changed.add(run.parent)
            if run.call:
                self.tasks[run.call] = run
        if run.finished:
            self.drafts.pop(run.id, None)

    def _keep(self, message: Message) -> None:
        self.messages.setdefault(message.run, {})[message.id] = message
        self.changed.add(message.run)

    def _add_message(self, message: Message) -> None:
        self._keep(message)
        self._replace_drafts(message)

    def _replace_drafts(self, message: Message) -> None:
        if message.role == "assistant":
            self.drafts.pop(message.run, None)
        for result in message.results:
            self.outputs.pop(result.call, None)

    def _add_delta(self, delta: Delta) -> None:
        if delta.kind == "reset":
            self.drafts.pop(delta.run, None)
        elif delta.kind == "output" and delta.call:
            output = self.outputs.get(delta.call, "") + delta.text
            self.outputs[delta.call] = output[-_LIVE_OUTPUT_CHARACTERS:]
            self.changed.add(delta.run)
        elif delta.kind != "output":
            draft = self.drafts.setdefault(delta.run, Draft())
            (draft.text if delta.kind == "text" else draft.thinking).append(delta.text)
