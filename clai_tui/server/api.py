"""The HTTP face of the commands: JSON in, and JSON or a stream of events out."""

from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from contextlib import aclosing, asynccontextmanager, suppress
from dataclasses import replace
from functools import partial
from importlib import import_module
from urllib.parse import unquote

import anyio
import msgspec
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocket, WebSocketDisconnect

from clai_tui.protocol.api import GetOpenapi
from clai_tui.protocol.bridge import TOKEN_HEADER, RelayedToken
from clai_tui.protocol.commands import Call, Command, Subscription, WaitRun
from clai_tui.protocol.errors import TooLarge, Unauthorized, UsageError
from clai_tui.protocol.hosts import HOST_HEADER
from clai_tui.protocol.runs import Run
from clai_tui.server import dispatch
from clai_tui.server.connections import TOKEN
from clai_tui.server.context import Context
from clai_tui.server.replies import failure, json_reply
from clai_tui.server.routes import routes

LARGEST_BODY = 64 << 20
LARGEST_TCP_BODY = 16 << 20
_SUBPROTOCOL = "clai"
_GOING_AWAY, _POLICY_VIOLATION = 1001, 1008
_WEBSOCKET = "web socket"
"""In place of a method, which cannot hold a space."""
_CLOSED = (WebSocketDisconnect, RuntimeError)
"""Uvicorn raises the latter once it has closed a WebSocket for want of a pong."""
_Answer = Callable[[Context, Scope, Receive, Send], Awaitable[None]]


def build_api(context: Context) -> ASGIApp:
    """No path has parameters, so a table finds each at once, where a router would try one after another."""
    answers: dict[str, dict[str, _Answer]] = {
        "/openapi.json": dict.fromkeys(("GET", "HEAD"), _openapi),
        "/metrics": dict.fromkeys(("GET", "HEAD"), partial(_load_and_answer, "metrics")),
        "/mcp": {"POST": partial(_load_and_answer, "mcp_http")},
    }
    for call in routes():
        answers[call.route()] = {"POST": partial(_command, call)}
        if issubclass(call, Subscription):
            answers[call.route()][_WEBSOCKET] = partial(_websocket, call)

    async def api(scope: Scope, receive: Receive, send: Send) -> None:
        methods = answers.get(scope["path"], {})
        if not (answer := methods.get(scope.get("method", _WEBSOCKET))):
            await _unanswered(scope["path"], methods.keys() - {_WEBSOCKET})(scope, receive, send)
            return
        with context.lifecycle.client():
            try:
                await answer(_for_caller(context, scope), scope, receive, send)
            except ClientDisconnect:
                return
            except Exception as error:
                await failure(context, error)(scope, receive, send)

    return api


def build_public_api(context: Context) -> ASGIApp:
    from clai_tui.server.guard import Guard
    from clai_tui.server.webhooks import webhook_routes

    return Guard(context, build_api(context), webhook_routes(context))


def _unanswered(path: str, methods: set[str]) -> Response:
    if not (allowed := ", ".join(sorted(methods))):
        message = f"This runtime does not know {path}. If it is older than its client: clai stop"
        return json_reply({"error": message}, 404)
    response = json_reply({"error": f"{path} takes {allowed}."}, 405)
    response.headers["Allow"] = allowed
    return response


def _for_caller(context: Context, scope: Scope) -> Context:
    headers, token = Headers(scope=scope), scope["state"].get(TOKEN)
    if not token and (relayed := headers.get(TOKEN_HEADER)):
        try:
            token = msgspec.json.decode(relayed, type=RelayedToken)
        except msgspec.DecodeError as error:
            raise UsageError(f"Bad {TOKEN_HEADER}: {error}") from error
    host = unquote(headers.get(HOST_HEADER, "")) or None
    return replace(context, token=token, host=host) if token or host else context


async def _load_and_answer(module: str, context: Context, scope: Scope, receive: Receive, send: Send) -> None:
    loaded = await anyio.to_thread.run_sync(import_module, f"{__package__}.{module}")
    await loaded.answer(context, scope, receive, send)


async def _openapi(context: Context, scope: Scope, receive: Receive, send: Send) -> None:
    await json_reply(await dispatch.perform(context, GetOpenapi()))(scope, receive, send)


async def _command(call: type[Call], context: Context, scope: Scope, receive: Receive, send: Send) -> None:
    dispatch.check_access(context, call)
    request = Request(scope, receive)
    waits = bool(scope["query_string"]) and _asks_to_wait(request, call)
    command = await _read(request, call, LARGEST_TCP_BODY if context.token else LARGEST_BODY)
    if not isinstance(command, Command):
        await _stream(context, await dispatch.subscribe(context, command), receive, send)
        return
    if not isinstance(command, WaitRun):  # the others have effects, and finish for a client that left
        reply = await dispatch.perform(context, command)
        if not waits:
            await json_reply(reply)(scope, receive, send)
            return
        command = WaitRun(reply.id)
    with context.tokens.until_revoked(context.token):
        async with _while_connected(receive):
            await json_reply(await dispatch.perform(context, command))(scope, receive, send)


def _asks_to_wait(request: Request, call: type[Call]) -> bool:
    query = dict(request.query_params)
    starts_run = issubclass(call, Command) and call.reply_type() is Run
    if not starts_run or query not in ({"wait": "true"}, {"wait": "false"}):
        raise UsageError(
            "Send the fields as a JSON body. The only query is ?wait=true, where a run is returned."
        )
    return query["wait"] == "true"


async def _read(request: Request, call: type[Call], largest: int) -> Call:
    too_large = TooLarge(f"The request is over {largest >> 20} MB.")
    # On the socket, our own client reads no reply until it has sent all.
    if TOKEN in request.scope["state"] and int(request.headers.get("content-length", 0)) > largest:
        raise too_large
    body = bytearray()
    async for data in request.stream():
        body += data
        if len(body) > largest:
            raise too_large
    try:
        return msgspec.json.decode(body.removeprefix(b"\xef\xbb\xbf") or b"{}", type=call)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise UsageError(f"Bad request: {error}") from error


@asynccontextmanager
async def _while_connected(receive: Receive) -> AsyncIterator[None]:
    async with anyio.create_task_group() as group:

        async def cancel_on_disconnect() -> None:
            while not (await receive())["type"].endswith("disconnect"):
                pass
            group.cancel_scope.cancel()

        group.start_soon(cancel_on_disconnect)
        yield
        group.cancel_scope.cancel()


async def _stream(context: Context, lines: AsyncGenerator[bytes], receive: Receive, send: Send) -> None:
    headers = [(b"content-type", b"application/x-ndjson")]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    with suppress(Unauthorized), context.tokens.until_revoked(context.token):
        async with _while_connected(receive), aclosing(lines):
            async for data in lines:
                await send({"type": "http.response.body", "body": data, "more_body": True})
    with anyio.move_on_after(1):
        await send({"type": "http.response.body"})


async def _websocket(call: type[Call], context: Context, scope: Scope, receive: Receive, send: Send) -> None:
    """The subscription's fields are in the query, and each message is one event."""
    socket = WebSocket(scope, receive, send)
    try:
        command = msgspec.convert(dict(socket.query_params), call, strict=False)
    except msgspec.ValidationError as error:
        raise UsageError(f"Bad query: {error}") from error
    lines = await dispatch.subscribe(context, command)
    await socket.accept(_SUBPROTOCOL if _SUBPROTOCOL in scope["subprotocols"] else None)
    code, reason = _GOING_AWAY, ""
    try:
        with context.tokens.until_revoked(context.token):
            async with _while_connected(receive), aclosing(lines):
                async for data in lines:
                    try:
                        for line in data.splitlines():
                            await socket.send_text(line.decode())
                    except _CLOSED:
                        return
    except Unauthorized as error:
        code, reason = _POLICY_VIOLATION, str(error)
    with anyio.move_on_after(1), suppress(*_CLOSED):
        await socket.close(code, reason)
