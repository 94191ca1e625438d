"""Replies and output that are still arriving: kept for late viewers, sent in batches to present ones."""

import asyncio
import time
from collections.abc import Callable, Iterable
from typing import Literal

from clai_tui.protocol.events import Delta

_FLUSH_SECONDS = 0.01
_SECONDS_BETWEEN_FLUSHES = 0.1
"""Each flush repaints every viewer, so a steady stream is sent less often than its first words."""
_KEPT_OUTPUT = 20_000


class _Stream:
    """One growing text. `add` is the hot path: it runs for each chunk of each reply."""

    def __init__(
        self, kind: Literal["text", "thinking", "output"], call: str | None, wake: Callable[[], None]
    ):
        self.kind = kind
        self.call = call
        self._wake = wake
        self._sent: list[str] = []
        self._unsent: list[str] = []

    def add(self, text: str) -> None:
        if not self._unsent:
            self._wake()
        self._unsent.append(text)

    def add_keeping_tail(self, text: str) -> None:
        self.add(text)
        self._unsent = ["".join(self._unsent)[-_KEPT_OUTPUT:]]
        self._sent = ["".join(self._sent)[-_KEPT_OUTPUT:]]

    def take_unsent(self) -> str:
        if text := "".join(self._unsent):
            self._sent.append(text)
        self._unsent.clear()
        return text

    def __str__(self) -> str:
        return "".join(self._sent + self._unsent)


class RunDraft:
    def __init__(self, workspace: str | None, wake: Callable[[], None]) -> None:
        self.workspace = workspace
        """None for a helper's run, which no timeline shows."""
        self._wake = wake
        self.outputs: dict[str, _Stream] = {}
        self.clear_reply()

    def clear_reply(self) -> None:
        self.thoughts = _Stream("thinking", None, self._wake)
        self.reply = _Stream("text", None, self._wake)
        self.thinking: Callable[[str], None] = self.thoughts.add
        self.text: Callable[[str], None] = self.reply.add

    def output(self, call: str, text: str) -> None:
        if call not in self.outputs:
            self.outputs[call] = _Stream("output", call, self._wake)
        self.outputs[call].add_keeping_tail(text)

    @property
    def characters(self) -> int:
        return len(str(self.thoughts)) + len(str(self.reply))

    @property
    def streams(self) -> list[_Stream]:
        return [self.thoughts, self.reply, *self.outputs.values()]


class Drafts:
    def __init__(self, watched: Callable[[], bool], publish: Callable[[Delta, str | None], None]) -> None:
        self._watched = watched
        self._publish = publish
        self._drafts: dict[str, RunDraft] = {}
        self._changed: set[str] = set()
        self._timer: asyncio.TimerHandle | None = None
        self._flushed_at = 0.0

    def of(self, run: str, workspace: str | None) -> RunDraft:
        if run not in self._drafts:
            self._drafts[run] = RunDraft(workspace, lambda: self._wake(run))
        return self._drafts[run]

    def reset(self, run: str) -> None:
        """Drop a reply that will be asked for again."""
        if (draft := self._drafts.get(run)) and draft.characters:
            draft.clear_reply()
            self._publish(Delta(run=run, kind="reset"), draft.workspace)

    def drop(self, run: str) -> None:
        self._drafts.pop(run, None)
        self._changed.discard(run)

    def snapshot(self, runs: Iterable[str]) -> list[Delta]:
        """All there is so far. Later deltas carry on from here."""
        self.flush()
        return [
            Delta(run=run, kind=stream.kind, text=text, call=stream.call)
            for run in runs
            if run in self._drafts
            for stream in self._drafts[run].streams
            if (text := str(stream))
        ]

    def flush(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
        changed, self._changed = self._changed, set()
        for run in changed:
            self.flush_run(run)

    def flush_run(self, run: str) -> None:
        if draft := self._drafts.get(run):
            for stream in draft.streams:
                if text := stream.take_unsent():
                    self._publish(
                        Delta(run=run, kind=stream.kind, text=text, call=stream.call), draft.workspace
                    )

    def _wake(self, run: str) -> None:
        self._changed.add(run)
        if not self._timer and self._watched():
            delay = max(_FLUSH_SECONDS, self._flushed_at + _SECONDS_BETWEEN_FLUSHES - time.monotonic())
            self._timer = asyncio.get_running_loop().call_later(delay, self._flush_on_time)

    def _flush_on_time(self) -> None:
        self._flushed_at = time.monotonic()
        self.flush()
