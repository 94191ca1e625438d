"""Commands and subscriptions over the runtime's socket."""

import socket
from collections.abc import Iterator
from contextlib import closing, suppress

import msgspec

from clai_tui.client.exchange import Exchange
from clai_tui.config.paths import Paths
from clai_tui.protocol.commands import Call, Command, Subscription
from clai_tui.protocol.errors import BY_HTTP_STATUS, ClaiError, Unavailable, UsageError
from clai_tui.protocol.events import Event
from clai_tui.protocol.hosts import HOST_HEADER, host_of


class NotRunning(Unavailable):
    """Nothing listens on the socket, so the runtime cannot have seen the command."""


class Disconnected(Unavailable):
    """The runtime went away, perhaps after taking the command."""


class EventStream:
    """Iterating blocks, and ends with `Disconnected`, or quietly after `close` from any thread."""

    def __init__(self, connection: socket.socket, exchange: Exchange) -> None:
        self._socket = connection
        self._exchange = exchange
        self._closed = False

    def batches(self) -> Iterator[list[Event]]:
        """The events that have arrived, as many at a time as there are."""
        decoder: msgspec.json.Decoder[Event] = msgspec.json.Decoder(Event)
        with self._socket, suppress(OSError):
            yield from map(decoder.decode_lines, self._exchange.lines())
        if not self._closed:
            raise Disconnected("The runtime went away.")

    def __iter__(self) -> Iterator[Event]:
        for batch in self.batches():
            yield from batch

    def close(self) -> None:
        self._closed = True
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)


class Client:
    """Blocking, and safe to share between threads: each call has a connection of its own."""

    def __init__(self, paths: Paths, host: str | None = None) -> None:
        """With `host`, every command goes there, whether it names a workspace or not."""
        self.paths = paths
        self._headers = {}
        if host:
            from urllib.parse import quote

            self._headers[HOST_HEADER] = quote(host)

    def beside(self, workspace: str | None) -> Client:
        """For the machine that a workspace is on: its providers, secrets and so on."""
        return Client(self.paths, host_of(workspace or ""))

    def call[R](self, command: Command[R]) -> R:
        with closing(self._connect()) as connection:
            try:
                body = self._send(connection, command).read()
            except OSError as error:
                raise Disconnected("The runtime went away before it answered.") from error
        reply: R = msgspec.json.decode(body, type=command.reply_type())
        return reply

    def subscribe(self, subscription: Subscription) -> EventStream:
        connection = self._connect()
        try:
            return EventStream(connection, self._send(connection, subscription))
        except OSError as error:
            connection.close()
            raise Disconnected("The runtime went away before it answered.") from error
        except ClaiError:
            connection.close()
            raise

    def _connect(self) -> socket.socket:
        connection = socket.socket(socket.AF_UNIX)
        try:
            with self.paths.socket_address() as address:
                connection.connect(address)
        except OSError as error:
            connection.close()
            if isinstance(error, FileNotFoundError | ConnectionRefusedError):
                raise NotRunning("The runtime is not running.") from error
            raise Unavailable(f"Cannot open {self.paths.socket}: {error.strerror}.") from error
        return connection

    def _send(self, connection: socket.socket, call: Call) -> Exchange:
        try:
            body = msgspec.json.encode(call)
        except UnicodeEncodeError as error:
            raise UsageError(f"The text is not valid UTF-8 at character {error.start + 1}.") from error
        exchange = Exchange(connection, call.route(), body, self._headers)
        if exchange.status != 200:
            message = msgspec.json.decode(exchange.read(), type=dict[str, str])["error"]
            raise BY_HTTP_STATUS.get(exchange.status, ClaiError)(message)
        return exchange
