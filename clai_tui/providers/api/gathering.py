"""Reads a very fast stream in batches: waking up for a chunk costs several times more than decoding it."""

import aiohttp
import anyio

GATHER_SECONDS = 0.002
_LONG_REPLY = 2000
_SMALL_READ = 4096


def is_trickling(characters: int, received: int, seconds_since_last: float) -> bool:
    """Short replies, such as most tool calls, are never held up."""
    return seconds_since_last < GATHER_SECONDS and characters > _LONG_REPLY and received < _SMALL_READ


async def gather(response: aiohttp.ClientResponse) -> None:
    """The chunks wait in the kernel. In aiohttp's buffer, a server's rough goodbye would discard them."""
    transport = response.connection and response.connection.transport
    if not transport or transport.is_closing() or not transport.is_reading():
        return
    if transport.get_extra_info("sslcontext"):  # a paused TLS transport discards them too
        return
    transport.pause_reading()
    try:
        await anyio.sleep(GATHER_SECONDS)
    finally:
        if not transport.is_closing():
            transport.resume_reading()
