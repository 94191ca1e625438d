"""The HTTP and CONNECT proxy, and the port forwards, served on sockets that were bound inside a sandbox."""

import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from http import HTTPStatus

import anyio
import h11
from anyio.abc import ByteStream, SocketStream

from clai_tui.config.hosts import LOCALHOST, Endpoint
from clai_tui.config.models.agent import AgentSettings
from clai_tui.sandbox.network.dialer import Prefixed
from clai_tui.sandbox.network.guard import Link, NetworkGuard, Refused, Unreachable, allowed_patterns, denial
from clai_tui.sandbox.network.http_peer import BROKEN, HttpPeer, cause_of
from clai_tui.sandbox.network.proxy_messages import BadRequest, end_to_end, onward_request, target_of

MOST_CONNECTIONS = 128
"""At a time on one listener; more wait in its backlog. Each costs the runtime two file descriptors."""
_IDLE_SECONDS = 60


def proxy_environment(port: int) -> dict[str, str]:
    url = f"http://127.0.0.1:{port}"
    variables = {"http_proxy": url, "https_proxy": url, "no_proxy": "localhost,127.0.0.1,::1"}
    return (
        variables | {name.upper(): value for name, value in variables.items()} | {"NODE_USE_ENV_PROXY": "1"}
    )


def forwarded_ports(settings: AgentSettings) -> list[int]:
    """The host's ports that appear on the sandbox's own localhost."""
    if settings.network != "allowlist":
        return []
    ports = {p.port for p in allowed_patterns(settings.allow_hosts) if p.host == LOCALHOST and p.port}
    return sorted(port for port in ports if not denial(settings, Endpoint(LOCALHOST, port)))


async def serve_proxy(listener: socket.socket, guard: NetworkGuard) -> None:
    """Until cancelled, which ends every connection. The caller closes `listener`."""
    await _serve(listener, partial(_converse, guard))


async def serve_forward(listener: socket.socket, port: int, guard: NetworkGuard) -> None:
    """Join each connection to `port` on the host's loopback, until cancelled."""

    async def forward(client: ByteStream) -> None:
        with suppress(Refused, Unreachable):
            await _join(client, (await guard.connect(Endpoint(LOCALHOST, port))).stream)

    await _serve(listener, forward)


async def _serve(listener: socket.socket, handle: Callable[[ByteStream], Awaitable[None]]) -> None:
    slots = anyio.Semaphore(MOST_CONNECTIONS)

    async def serve_one(accepted: socket.socket) -> None:
        try:
            with accepted, suppress(*BROKEN, ValueError):  # anyio's ValueError: the client has already gone
                accepted.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                async with await SocketStream.from_socket(accepted) as client:
                    await handle(client)
        finally:
            slots.release()

    listener.setblocking(False)
    async with anyio.create_task_group() as connections:
        while True:
            await slots.acquire()
            connections.start_soon(serve_one, await _accept(listener))


async def _accept(listener: socket.socket) -> socket.socket:
    while True:
        await anyio.wait_readable(listener)
        try:
            return listener.accept()[0]
        except OSError:  # the client gave up, or descriptors ran out
            await anyio.sleep(0.05)


async def _converse(guard: NetworkGuard, stream: ByteStream) -> None:
    """Each request of a kept-alive connection is checked, and gets an onward connection of its own."""
    client = HttpPeer(stream, h11.SERVER)
    while True:
        request = None
        try:
            with anyio.move_on_after(_IDLE_SECONDS):
                request = await client.receive()
            if not isinstance(request, h11.Request):
                return
            target = target_of(request)
            link = await guard.connect(target, plain_http=request.method != b"CONNECT")
            async with link.stream:
                if request.method == b"CONNECT":
                    await _tunnel(client, link.stream)
                    return
                await _relay(client, request, link)
        except h11.RemoteProtocolError as error:
            await _fail(client, request, error.error_status_hint, f"Bad request: {error}")
            return
        except (BadRequest, Refused, Unreachable) as error:
            status = {BadRequest: 400, Refused: 403, Unreachable: 502}[type(error)]
            await _fail(client, request, status, str(error))
            return
        if client.state.states != {h11.CLIENT: h11.DONE, h11.SERVER: h11.DONE}:
            return
        client.state.start_next_cycle()


async def _tunnel(client: HttpPeer, server: ByteStream) -> None:
    await client.receive()  # the request's end; `target_of` saw to it that there is no body
    await client.send(h11.Response(status_code=200, reason="Connection established", headers=[]))
    await _join(Prefixed(client.state.trailing_data[0], client.stream), server)


async def _join(client: ByteStream, server: ByteStream) -> None:
    async def pump(source: ByteStream, sink: ByteStream) -> None:
        try:
            async for data in source:
                with suppress(*BROKEN):
                    await sink.send(data)
                    continue
                return  # the other direction may still hold what `sink` said before it hung up
            with suppress(*BROKEN, RuntimeError):  # uvloop's word for a connection that was reset
                await sink.send_eof()
        except BROKEN:
            directions.cancel_scope.cancel()

    async with server, anyio.create_task_group() as directions:
        directions.start_soon(pump, client, server)
        directions.start_soon(pump, server, client)


async def _relay(client: HttpPeer, request: h11.Request, link: Link) -> None:
    """Both directions at once: a server may answer before, or instead of, reading the body."""
    server = HttpPeer(link.stream, h11.CLIENT)
    failure = None

    async def upload() -> None:
        event: h11.Event = onward_request(request, link.upstream)
        while True:
            try:
                await server.send(event)
            except BROKEN:
                return  # its answer may say why
            if isinstance(event, h11.EndOfMessage):
                return
            try:
                event = _without_trailers(await client.receive())
            except BROKEN:
                directions.cancel_scope.cancel()
                return

    async with anyio.create_task_group() as directions:
        directions.start_soon(upload)
        await anyio.lowlevel.checkpoint()
        try:
            await _download(server, client)
        except BROKEN as error:
            failure = error
        directions.cancel_scope.cancel()
    if failure:
        raise Unreachable(f"No valid answer from {target_of(request)}: {cause_of(failure)}.")


async def _download(server: HttpPeer, client: HttpPeer) -> None:
    while True:
        event = await server.receive()
        if isinstance(event, h11.Response | h11.InformationalResponse):
            event = type(event)(status_code=event.status_code, reason=event.reason, headers=end_to_end(event))
        await client.send(_without_trailers(event))
        if isinstance(event, h11.EndOfMessage):
            return


def _without_trailers(event: h11.Event) -> h11.Event:
    return h11.EndOfMessage() if isinstance(event, h11.EndOfMessage) else event


async def _fail(client: HttpPeer, request: h11.Event | None, status: int, text: str) -> None:
    if client.state.our_state not in (h11.IDLE, h11.SEND_RESPONSE):
        return  # an answer has begun; hanging up tells the client that it is incomplete
    body = f"clai: {text}\n".encode()
    headers = [
        ("Content-Type", "text/plain; charset=utf-8"),
        ("Content-Length", str(len(body))),
        ("Connection", "close"),
    ]
    # For a tunnel, most clients show the reason phrase and drop the body.
    reason = f"{HTTPStatus(status).phrase} (clai: {ascii(text[:400])[1:-1]})"
    await client.send(h11.Response(status_code=status, reason=reason, headers=headers))
    if not (isinstance(request, h11.Request) and request.method == b"HEAD"):
        await client.send(h11.Data(body), h11.EndOfMessage())
    # Closing with unread input would reset the connection, and the client could lose the answer.
    await client.stream.send_eof()
    with anyio.move_on_after(2):
        async for _ in client.stream:
            pass
