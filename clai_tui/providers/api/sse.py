"""Server-sent events, split as bytes: a text splitter would also cut at U+2028 inside a JSON string."""

from clai_tui.providers.base import ProviderError

LONGEST_EVENT = 64 * 2**20


class EventSplitter:
    def __init__(self) -> None:
        self._unfinished_line = bytearray()
        self._data: list[bytes] = []
        self._bytes_since_event = 0

    def feed(self, received: bytes) -> list[bytes]:
        """The data of each event that `received` completes."""
        lines = received.split(b"\n")
        rest = lines.pop()
        if lines and self._unfinished_line:
            lines[0] = bytes(self._unfinished_line) + lines[0]
            self._unfinished_line.clear()
        if rest:
            self._unfinished_line += rest
        events = []
        data = self._data
        for line in lines:
            if not line or line == b"\r":
                if data:
                    if event := b"\n".join(data).strip():
                        events.append(event)
                    data.clear()
            elif line[:5] == b"data:":
                data.append(line[5:])
        self._bytes_since_event = 0 if events else self._bytes_since_event + len(received)
        if self._bytes_since_event > LONGEST_EVENT:
            raise ProviderError("request", f"an event of the reply is larger than {LONGEST_EVENT >> 20} MB")
        return events

    def finish(self) -> list[bytes]:
        """A last event that no blank line followed."""
        return self.feed(b"\n\n")
