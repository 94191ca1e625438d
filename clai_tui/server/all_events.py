"""Durable events and deltas in one stream, in the order in which they happened."""

from collections.abc import AsyncGenerator
from functools import lru_cache

import anyio

from clai_tui.protocol.api import FollowEvents
from clai_tui.protocol.events import Cursor, Delta, DurableEvent, Event
from clai_tui.runtime.bus import Queue, as_line
from clai_tui.runtime.runtime import Runtime

_ANY_DELTAS = "deltas"


async def follow_all(runtime: Runtime, command: FollowEvents) -> AsyncGenerator[bytes]:
    """Live from a bounded queue; a reader that is behind is served from the store until it has caught up."""
    events, queue, only = runtime.store.events, Queue(), command.workspace
    workspace_of = lru_cache(1024)(lambda run: runtime.store.runs.get(run).workspace)

    def hear_durable(event: DurableEvent) -> None:
        if not queue.stale and only in (None, event.workspace):
            queue.put(as_line(event))

    def hear_delta(event: Event) -> None:
        if not queue.stale and isinstance(event, Delta) and (not only or workspace_of(event.run) == only):
            queue.put(as_line(event))

    cursor = events.last_seq() if command.after is None else command.after
    runtime.journal.listeners.append(hear_durable)
    try:
        with runtime.bus.tap(_ANY_DELTAS, hear_delta):
            if events.can_resume(cursor):
                yield as_line(Cursor(seq=cursor))
            while True:
                await queue.filled.until(lambda: queue.stale or queue.lines)
                if not queue.stale:
                    cursor = events.last_seq()
                    yield queue.take()
                elif not events.can_resume(cursor):
                    cursor = events.last_seq()
                    yield as_line(Cursor(seq=cursor, gap=True))
                elif cursor < events.last_seq():
                    bodies, cursor = events.page(cursor, only)
                    yield b"".join(body + b"\n" for body in bodies)
                    await anyio.lowlevel.checkpoint()
                else:
                    drafts = _drafts(runtime, only)
                    queue.stale = False
                    yield drafts
    finally:
        runtime.journal.listeners.remove(hear_durable)


def _drafts(runtime: Runtime, workspace: str | None) -> bytes:
    """What is being written now. The reader may have seen a part of it."""
    drafts = runtime.transcripts.drafts.snapshot(run.id for run in runtime.store.runs.unfinished(workspace))
    resets = [Delta(run=run, kind="reset") for run in dict.fromkeys(draft.run for draft in drafts)]
    return b"".join(map(as_line, (*resets, *drafts)))
