"""A host's end of the link: requests from stdin go to the runtime's socket, and its answers to stdout."""

import json
import socket
import threading
from contextlib import suppress
from typing import BinaryIO

import msgspec

from clai_tui.client.exchange import Exchange
from clai_tui.config.paths import Paths
from clai_tui.protocol import bridge
from clai_tui.protocol.bridge import Head
from clai_tui.protocol.hosts import HOST_HEADER, LOCAL
from clai_tui.protocol.version import VERSION


class Bridge:
    def __init__(self, paths: Paths, requests: BinaryIO, answers: BinaryIO) -> None:
        self._paths = paths
        self._requests = requests
        self._answers = answers
        self._writing = threading.Lock()
        self._open: dict[int, socket.socket] = {}

    def serve(self) -> None:
        """Until stdin ends."""
        self._write(b"\n%b%d %b\n" % (bridge.GREETING, bridge.DIALECT, VERSION.encode()))
        while (line := self._requests.readline()).endswith(b"\n"):
            head = msgspec.json.decode(line, type=Head)
            if len(body := self._requests.read(head.size)) < head.size:
                return
            if head.route:
                self._open[head.id] = socket.socket(socket.AF_UNIX)
                self._begin(head, body)
            elif connection := self._open.get(head.id):
                with suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)

    def _begin(self, head: Head, body: bytes) -> None:
        """Connected before the next frame is read, which may drop it."""
        with suppress(OSError), self._paths.socket_address() as address:  # sending fails then, and tells
            self._open[head.id].connect(address)
        threading.Thread(target=self._relay, args=(head, body), daemon=True).start()

    def _relay(self, head: Head, body: bytes) -> None:
        headers = {HOST_HEADER: LOCAL}
        if head.token:
            headers[bridge.TOKEN_HEADER] = json.dumps(msgspec.to_builtins(head.token))
        status, last = bridge.ENDED, b""
        with suppress(OSError):
            exchange = Exchange(self._open[head.id], head.route, body, headers)
            if head.streams and exchange.status == bridge.REPLY:
                self._send(head.id, bridge.OPENED, b"")
                for lines in exchange.lines():
                    self._send(head.id, bridge.EVENTS, lines)
            else:
                status, last = exchange.status, bytes(exchange.read())
        self._open.pop(head.id).close()
        self._send(head.id, status, last)

    def _send(self, id: int, status: int, body: bytes) -> None:
        if len(body) > bridge.LARGEST_FRAME:
            error = f"The answer is over {bridge.LARGEST_FRAME >> 20} MB. Ask for it on that machine."
            status, body = 413, msgspec.json.encode({"error": error})
        self._write(bridge.frame(Head(id, status=status), body))

    def _write(self, data: bytes) -> None:
        with self._writing, suppress(OSError):  # stdin ends too
            self._answers.write(data)
            self._answers.flush()
