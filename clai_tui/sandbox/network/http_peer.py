"""One side of an HTTP/1.1 conversation."""

import anyio
import h11
from anyio.abc import ByteStream

LARGEST_HEAD = 64 * 1024
BROKEN = (OSError, anyio.BrokenResourceError, anyio.ClosedResourceError, anyio.EndOfStream, h11.ProtocolError)
"""What a peer that hangs up or talks nonsense raises."""


def cause_of(error: BaseException) -> str:
    """In words. anyio's stream errors have none of their own."""
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    return str(error) or (cause_of(error.__cause__) if error.__cause__ else "the connection was closed")


class HttpPeer:
    def __init__(self, stream: ByteStream, our_role: type[h11.CLIENT] | type[h11.SERVER]) -> None:
        self.stream = stream
        self.state = h11.Connection(our_role, max_incomplete_event_size=LARGEST_HEAD)

    async def receive(self) -> h11.Event:
        while (event := self.state.next_event()) is h11.NEED_DATA:
            try:
                self.state.receive_data(await self.stream.receive())
            except anyio.EndOfStream:
                self.state.receive_data(b"")
        if not isinstance(event, h11.Event):
            raise h11.RemoteProtocolError("the peer switched protocols")
        return event

    async def response(self) -> h11.Response:
        """The final one, after any that are only informational."""
        while not isinstance(event := await self.receive(), h11.Response):
            if not isinstance(event, h11.InformationalResponse):
                raise h11.RemoteProtocolError("the server did not answer")
        return event

    async def send(self, *events: h11.Event) -> None:
        if data := b"".join(self.state.send(event) or b"" for event in events):
            await self.stream.send(data)
