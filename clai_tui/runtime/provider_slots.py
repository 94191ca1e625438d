"""Each provider's concurrency limit. A person's chat goes first; workspaces take turns."""

from collections import defaultdict, deque
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

import anyio

_Line = dict[str, deque[anyio.Event]]
"""Waiters by workspace; the first workspace is served next."""


@dataclass
class _Queue:
    taken: int = 0
    attended: _Line = field(default_factory=dict)
    unattended: _Line = field(default_factory=dict)


class ProviderSlots:
    def __init__(self, limit: Callable[[str], int]) -> None:
        self._limit = limit
        self._queues: defaultdict[str, _Queue] = defaultdict(_Queue)

    @asynccontextmanager
    async def slot(self, provider: str, workspace: str, unattended: bool) -> AsyncIterator[None]:
        queue = self._queues[provider]
        line = queue.unattended if unattended else queue.attended
        turn = anyio.Event()
        line.setdefault(workspace, deque()).append(turn)
        try:
            self._admit(provider)
            await turn.wait()
            yield
        finally:
            if turn.is_set():
                queue.taken -= 1
                self._admit(provider)
            else:
                line[workspace].remove(turn)
                if not line[workspace]:
                    del line[workspace]

    def limits_changed(self) -> None:
        for provider in list(self._queues):
            self._admit(provider)

    def _admit(self, provider: str) -> None:
        queue, limit = self._queues[provider], self._limit(provider)
        while queue.taken < limit and (line := queue.attended or queue.unattended):
            workspace = next(iter(line))
            waiters = line.pop(workspace)
            waiters.popleft().set()
            queue.taken += 1
            if waiters:
                line[workspace] = waiters
