"""An MCP server on loopback that offers one run's tools to its CLI, and holds each call open."""

import hmac
import secrets
from collections.abc import AsyncIterator, Callable, Collection, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any

import anyio
import h11
import msgspec
from anyio.abc import SocketAttribute, SocketStream

from clai_tui.protocol.messages import ToolCall, ToolSpec
from clai_tui.providers.cli.driver import SERVER, BridgeAddress
from clai_tui.sandbox.network.http_peer import BROKEN, HttpPeer

KEEP_ALIVE_SECONDS = 10.0
_LARGEST_BODY = 32 << 20
_STRANGER_SECONDS = 10
_VERSIONS = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
_NO_SUCH_METHOD = -32601
_EMPTY_LISTS = {
    "resources/list": "resources",
    "resources/templates/list": "resourceTemplates",
    "prompts/list": "prompts",
}


class _Meta(msgspec.Struct, rename="camel"):
    progress_token: str | int | None = None


class _Params(msgspec.Struct, rename="camel"):
    name: str = ""
    arguments: Any = None
    protocol_version: str = ""
    request_id: str | int | None = None
    meta: _Meta = msgspec.field(name="_meta", default_factory=_Meta)


class _Message(msgspec.Struct):
    method: str = ""
    id: str | int | None = None
    params: _Params | None = None


class HeldCall:
    def __init__(self, name: str, arguments: Any) -> None:
        text = msgspec.json.encode({} if arguments is None else arguments).decode()
        self.call = ToolCall("", name, text, wire_id=f"call_{secrets.token_hex(12)}")
        self.result: dict[str, Any] = {}
        self.answered = anyio.Event()

    def answer(self, content: list[dict[str, Any]], is_error: bool) -> None:
        self.result = {"content": content, "isError": is_error}
        self.answered.set()


class Bridge:
    def __init__(
        self,
        tools: Sequence[ToolSpec],
        concurrent: Collection[str],
        called: Callable[[HeldCall], None],
        abandoned: Callable[[], None],
    ) -> None:
        """`abandoned`: the CLI has stopped waiting for a call, so it will never hear the result."""
        self._tools = tools
        self._concurrent = concurrent
        self._called = called
        self._abandoned = abandoned
        self._token = secrets.token_urlsafe(32)
        self._waiting: set[str | int] = set()

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[BridgeAddress]:
        listener = await anyio.create_tcp_listener(local_host="127.0.0.1")
        async with listener, anyio.create_task_group() as tasks:
            tasks.start_soon(listener.serve, self._converse)
            port = listener.extra(SocketAttribute.local_port)
            names = tuple(tool.name for tool in self._tools)
            yield BridgeAddress(f"http://127.0.0.1:{port}/mcp", port, self._token, names)
            tasks.cancel_scope.cancel()

    async def _converse(self, stream: SocketStream) -> None:
        """One request for each connection: a CLI then never meets one that was closed while idle."""
        async with stream:
            with suppress(*BROKEN, TimeoutError):
                peer = HttpPeer(stream, h11.SERVER)
                with anyio.fail_after(_STRANGER_SECONDS):
                    request = await peer.receive()
                if isinstance(request, h11.Request):
                    await self._serve(peer, request)

    async def _serve(self, peer: HttpPeer, request: h11.Request) -> None:
        offered = dict(request.headers).get(b"authorization", b"")
        if not hmac.compare_digest(offered, f"Bearer {self._token}".encode()):
            return await _respond(peer, 401)
        if request.method != b"POST":
            return await _respond(peer, 405)
        body = bytearray()
        while isinstance(event := await peer.receive(), h11.Data):
            body += event.data
            if len(body) > _LARGEST_BODY:
                return await _respond(peer, 413)
        try:
            message = msgspec.json.decode(body, type=_Message)
        except msgspec.DecodeError, UnicodeDecodeError, RecursionError:
            return await _respond(peer, 400)
        params = message.params or _Params()
        if message.id is None or not message.method:
            if message.method == "notifications/cancelled" and params.request_id in self._waiting:
                self._abandoned()
            return await _respond(peer, 202)
        if message.method == "tools/call":
            return await self._hold(peer, message.id, params)
        answer = {"jsonrpc": "2.0", "id": message.id, **self._answer(message.method, params)}
        return await _respond(peer, 200, msgspec.json.encode(answer))

    def _answer(self, method: str, params: _Params) -> dict[str, Any]:
        if method == "initialize":
            version = params.protocol_version if params.protocol_version in _VERSIONS else _VERSIONS[0]
            about = {"capabilities": {"tools": {}}, "serverInfo": {"name": SERVER, "version": "1"}}
            return {"result": {"protocolVersion": version, **about}}
        if method == "tools/list":
            return {"result": {"tools": [self._listed(tool) for tool in self._tools]}}
        if method in _EMPTY_LISTS:
            return {"result": {_EMPTY_LISTS[method]: []}}
        if method == "ping":
            return {"result": {}}
        return {"error": {"code": _NO_SUCH_METHOD, "message": "Method not found"}}

    def _listed(self, tool: ToolSpec) -> dict[str, Any]:
        """A CLI sends calls side by side only if they have this hint. It grants nothing: the gate decides."""
        hint = {"annotations": {"readOnlyHint": True}} if tool.name in self._concurrent else {}
        return {"name": tool.name, "description": tool.description, "inputSchema": tool.parameters, **hint}

    async def _hold(self, peer: HttpPeer, request_id: str | int, params: _Params) -> None:
        """As an event stream with signs of life, or some CLIs give up within minutes."""
        headers = [("Content-Type", "text/event-stream"), ("Connection", "close")]
        await peer.send(h11.Response(status_code=200, headers=headers), h11.Data(b": held\n\n"))
        held = HeldCall(params.name, params.arguments)
        self._waiting.add(request_id)
        self._called(held)
        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._notice_hang_up, peer)
                await _keep_alive(peer, held.answered, params.meta.progress_token)
                tasks.cancel_scope.cancel()
        finally:
            self._waiting.discard(request_id)
        await peer.send(_event({"id": request_id, "result": held.result}), h11.EndOfMessage())

    async def _notice_hang_up(self, peer: HttpPeer) -> None:
        with suppress(*BROKEN):
            while True:
                await peer.stream.receive()
        self._abandoned()


async def _keep_alive(peer: HttpPeer, until: anyio.Event, token: str | int | None) -> None:
    beats = 0
    while True:
        with anyio.move_on_after(KEEP_ALIVE_SECONDS):
            await until.wait()
            return
        beats += 1
        progress = {"method": "notifications/progress", "params": {"progressToken": token, "progress": beats}}
        with suppress(*BROKEN):
            await peer.send(h11.Data(b": held\n\n"), *([] if token is None else [_event(progress)]))


def _event(message: dict[str, Any]) -> h11.Data:
    return h11.Data(b"event: message\ndata: %s\n\n" % msgspec.json.encode({"jsonrpc": "2.0", **message}))


async def _respond(peer: HttpPeer, status: int, body: bytes = b"") -> None:
    headers = [("Content-Length", str(len(body))), ("Connection", "close")]
    headers += [("Content-Type", "application/json")] if body else []
    await peer.send(h11.Response(status_code=status, headers=headers), h11.Data(body), h11.EndOfMessage())
