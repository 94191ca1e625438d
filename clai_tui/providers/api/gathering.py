"""Reads a very fast stream in batches: waking up for a chunk costs several times more than decoding it."""

from operator import attrgetter

import anyio
import httpx2

GATHER_SECONDS = 0.002
_LONG_REPLY = 2000
_SMALL_READ = 4096

# Neither SDK has a public way to the socket. Without it, a stream is only dearer.
_transport_of = attrgetter("_stream._aiohttp_response.connection.transport")


def is_trickling(characters: int, received: int, seconds_since_last: float) -> bool:
    """Short replies, such as most tool calls, are never held up."""
    return seconds_since_last < GATHER_SECONDS and characters > _LONG_REPLY and received < _SMALL_READ


async def gather(response: httpx2.Response) -> None:
    """The chunks wait in the kernel. In aiohttp's buffer, a server's rough goodbye would discard them."""
    if response.url.scheme != "http":  # a paused TLS transport discards them too
        return
    try:
        transport = _transport_of(getattr(response.stream, "_body", response.stream))  # anthropic wraps it
        if transport.is_closing() or not transport.is_reading():
            return
    except AttributeError:
        return
    transport.pause_reading()
    try:
        await anyio.sleep(GATHER_SECONDS)
    finally:
        if not transport.is_closing():
            transport.resume_reading()
