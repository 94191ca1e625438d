"""Hands events to subscribers. Nobody waits for one: a slow subscriber loses its queue and resynchronises."""

from collections import defaultdict
from collections.abc import AsyncGenerator, Callable, Iterable, Iterator
from contextlib import contextmanager

import msgspec

from clai_tui.protocol.events import Event
from clai_tui.runtime.signal import Signal

QUEUE_BYTES = 4 << 20


def as_line(event: Event) -> bytes:
    return msgspec.json.encode(event) + b"\n"


class Queue:
    def __init__(self) -> None:
        self.lines: list[bytes] = []
        self.size = 0
        self.stale = True
        self.filled = Signal()

    def put(self, line: bytes) -> None:
        if self.stale:
            return
        if self.size > QUEUE_BYTES:
            self.take()
            self.stale = True
        else:
            self.lines.append(line)
            self.size += len(line)
        self.filled.fire()

    def take(self) -> bytes:
        lines, self.lines, self.size = self.lines, [], 0
        return b"".join(lines)


class Bus:
    def __init__(self) -> None:
        self._topics: defaultdict[str, set[Queue]] = defaultdict(set)
        self._taps: list[tuple[str, Callable[[Event], None]]] = []

    def has_subscribers(self, topic: str) -> bool:
        return topic in self._topics or any(topic == wanted for wanted, _ in self._taps)

    @contextmanager
    def tap(self, topic: str, hear: Callable[[Event], None]) -> Iterator[None]:
        """Count as a subscriber of `topic`, and hear whatever is published, under any topic."""
        self._taps.append((topic, hear))
        try:
            yield
        finally:
            self._taps.remove((topic, hear))

    def publish(self, event: Event, topics: Iterable[str]) -> None:
        for _, hear in self._taps:
            hear(event)
        if queues := {queue for topic in topics for queue in self._topics.get(topic, ())}:
            line = as_line(event)
            for queue in queues:
                queue.put(line)

    async def follow(self, topics: list[str], snapshot: Callable[[], Event]) -> AsyncGenerator[bytes]:
        """A snapshot, then what follows it, with no gap and nothing twice."""
        queue = Queue()
        for topic in topics:
            self._topics[topic].add(queue)
        try:
            while True:
                await queue.filled.until(lambda: queue.stale or queue.lines)
                if queue.stale:
                    line = as_line(snapshot())
                    queue.stale = False
                    yield line
                else:
                    yield queue.take()
        finally:
            for topic in topics:
                self._topics[topic].remove(queue)
                if not self._topics[topic]:
                    del self._topics[topic]
