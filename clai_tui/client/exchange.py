"""One request to the runtime and its answer, in HTTP/1.0: a body is all that follows the head.

Importing `http.client` would take a quarter of a command's time.
"""

import socket
from collections.abc import Iterator, Mapping

_READ_SIZE = 1 << 18


class Exchange:
    """Raises OSError if the runtime goes away. The socket stays the caller's to close."""

    def __init__(
        self, connection: socket.socket, route: str, body: bytes, headers: Mapping[str, str]
    ) -> None:
        fields = {
            "Host": "localhost",
            "Content-Type": "application/json",
            "Content-Length": len(body),
            **headers,
        }
        lines = [f"POST {route} HTTP/1.0", *(f"{name}: {value}" for name, value in fields.items())]
        connection.sendall("\r\n".join([*lines, "", ""]).encode() + body)
        self._connection, received = connection, b""
        while b"\r\n\r\n" not in received:
            received += self._more()
        self._head, _, self._first = received.partition(b"\r\n\r\n")
        self.status = int(self._head.split()[1])

    def read(self) -> bytearray:
        """A reply, which states its length."""
        length = int(self._head.lower().partition(b"\ncontent-length:")[2].split()[0])
        body = bytearray(self._first)
        while len(body) < length:
            body += self._more()
        return body

    def lines(self) -> Iterator[bytes]:
        """A stream: as many whole lines at a time as have arrived."""
        unfinished, data = list[bytes](), self._first
        while True:
            lines, newline, rest = data.rpartition(b"\n")
            if newline:
                yield b"".join([*unfinished, lines])
                unfinished.clear()
            unfinished.append(rest)
            data = self._more()

    def _more(self) -> bytes:
        if not (data := self._connection.recv(_READ_SIZE)):
            raise ConnectionResetError
        return data
