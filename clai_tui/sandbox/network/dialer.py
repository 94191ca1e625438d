"""Looks names up and opens connections. It decides nothing; the guard does."""

import os
import socket
import ssl
from collections.abc import Mapping, Sequence
from functools import cache

import anyio
import h11
from anyio.abc import ByteStream
from anyio.streams.tls import TLSStream

from clai_tui.config.hosts import LOCALHOST, Address, Endpoint, as_address
from clai_tui.sandbox.network.http_peer import HttpPeer
from clai_tui.sandbox.network.upstream import Upstream

_NEXT_ADDRESS_AFTER = 0.25


@cache
def _tls_context() -> ssl.SSLContext:
    import truststore

    return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


async def start_tls(stream: ByteStream, host: str) -> ByteStream:
    context = await anyio.to_thread.run_sync(_tls_context)
    return await TLSStream.wrap(stream, hostname=host, ssl_context=context, standard_compatible=False)


class Dialer:
    def __init__(self, environment: Mapping[str, str] = os.environ) -> None:
        self.environment = environment

    async def look_up(self, name: str) -> list[str]:
        return [found[4][0] for found in await anyio.getaddrinfo(name, None, type=socket.SOCK_STREAM)]

    async def connect(self, address: Address, port: int) -> ByteStream:
        return await anyio.connect_tcp(address, port)

    async def addresses_of(self, host: str) -> list[Address]:
        if address := as_address(host):
            return [address]
        found = ["127.0.0.1", "::1"] if host == LOCALHOST else await self.look_up(host)
        return list(dict.fromkeys(filter(None, map(as_address, found))))

    async def connect_any(self, addresses: Sequence[Address], port: int) -> ByteStream:
        """The first to answer. Attempts overlap, so that one dead address does not use up the time."""
        streams: list[ByteStream] = []
        errors: list[OSError] = []

        async def attempt(address: Address, failed: anyio.Event) -> None:
            try:
                streams.append(await self.connect(address, port))
                attempts.cancel_scope.cancel()
            except OSError as error:
                errors.append(error.__cause__ if isinstance(error.__cause__, OSError) else error)
                failed.set()

        try:
            async with anyio.create_task_group() as attempts:
                for address in addresses:
                    attempts.start_soon(attempt, address, failed := anyio.Event())
                    with anyio.move_on_after(_NEXT_ADDRESS_AFTER):
                        await failed.wait()
            if not streams:
                raise errors[0] if errors else OSError("it has no address")
            return streams.pop(0)
        finally:
            for loser in streams:
                await anyio.aclose_forcefully(loser)

    async def through(self, upstream: Upstream, tunnel_to: Endpoint | None) -> ByteStream:
        """A connection to the machine's proxy, or a tunnel through it."""
        proxy = upstream.endpoint
        stream = await self.connect_any(await self.addresses_of(proxy.host), proxy.port)
        try:
            if upstream.tls:
                stream = await start_tls(stream, proxy.host)
            return await _tunnel(stream, upstream, tunnel_to) if tunnel_to else stream
        except BaseException:
            await anyio.aclose_forcefully(stream)
            raise


async def _tunnel(stream: ByteStream, upstream: Upstream, target: Endpoint) -> ByteStream:
    proxy = HttpPeer(stream, h11.CLIENT)
    headers = [(b"Host", str(target).encode()), *upstream.headers]
    await proxy.send(h11.Request(method="CONNECT", target=str(target), headers=headers), h11.EndOfMessage())
    if not 200 <= (status := (await proxy.response()).status_code) < 300:
        raise OSError(f"this machine's proxy answered {status}")
    return Prefixed(proxy.state.trailing_data[0], stream)


class Prefixed(ByteStream):
    """A stream, with the bytes put back that were read past the end of an HTTP head."""

    def __init__(self, prefix: bytes, stream: ByteStream) -> None:
        self._prefix = prefix
        self._stream = stream

    async def receive(self, max_bytes: int = 65536) -> bytes:
        data, self._prefix = self._prefix[:max_bytes], self._prefix[max_bytes:]
        return data or await self._stream.receive(max_bytes)

    async def send(self, item: bytes) -> None:
        await self._stream.send(item)

    async def send_eof(self) -> None:
        if not isinstance(self._stream, TLSStream):  # TLS cannot close one direction
            await self._stream.send_eof()

    async def aclose(self) -> None:
        await self._stream.aclose()
