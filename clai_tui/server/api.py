"""The HTTP face of the commands: JSON in, and JSON or a stream of JSON lines out."""

import logging
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, asynccontextmanager
from inspect import isawaitable

import anyio
import msgspec
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from clai_tui.protocol.commands import Call, Subscription, WaitRun
from clai_tui.protocol.errors import ClaiError, UsageError
from clai_tui.protocol.plain_text import storable
from clai_tui.server.context import Context
from clai_tui.server.routes import Handler, routes

LARGEST_BODY = 64 << 20
log = logging.getLogger(__name__)


def build_api(context: Context) -> Starlette:
    def unknown(request: Request, _: Exception) -> Response:
        return _json({"error": f"This runtime does not know {request.url.path}. Restart it: clai stop"}, 404)

    endpoints = [
        Route(call.route(), _Endpoint(context, call, h), methods=["POST"]) for call, h in routes().items()
    ]
    return Starlette(routes=endpoints, exception_handlers={404: unknown})


class _Endpoint:
    def __init__(self, context: Context, call: type[Call], handler: Handler) -> None:
        self._context = context
        self._call = call
        self._handler = handler

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with self._context.lifecycle.client():
            try:
                command = await self._read(Request(scope, receive))
                reply = self._handler(self._context, command)
                if isinstance(command, Subscription):
                    async with _while_connected(receive):
                        await _stream(reply, send)
                    return
                if isinstance(command, WaitRun):  # the others have effects, and finish for a client that left
                    async with _while_connected(receive):
                        await _json(await reply)(scope, receive, send)
                    return
                response = _json(await reply if isawaitable(reply) else reply)
            except ClientDisconnect:
                return
            except Exception as error:
                response = self._failure(error)
            await response(scope, receive, send)

    async def _read(self, request: Request) -> Call:
        body = bytearray()
        async for data in request.stream():
            body += data
            if len(body) > LARGEST_BODY:
                raise UsageError(f"The request is over {LARGEST_BODY >> 20} MB.")
        try:
            return msgspec.json.decode(body or b"{}", type=self._call)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise UsageError(f"Bad request: {error}") from error

    def _failure(self, error: Exception) -> Response:
        while isinstance(error, ExceptionGroup):
            error = error.exceptions[0]
        if not isinstance(error, ClaiError):
            log.error("%s failed", self._call.__name__, exc_info=error)
            error = ClaiError(f"{error!r}. The details are in {self._context.runtime.paths.log}.")
        message = self._context.runtime.known_secrets.masker().mask(str(error))
        return _json({"error": storable(message)}, error.http_status)


def _json(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, media_type="application/json")


@asynccontextmanager
async def _while_connected(receive: Receive) -> AsyncIterator[None]:
    async with anyio.create_task_group() as group:

        async def cancel_on_disconnect() -> None:
            await receive()
            group.cancel_scope.cancel()

        group.start_soon(cancel_on_disconnect)
        yield
        group.cancel_scope.cancel()


async def _stream(lines: AsyncGenerator[bytes], send: Send) -> None:
    headers = [(b"content-type", b"application/x-ndjson")]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    async with aclosing(lines):
        async for data in lines:
            await send({"type": "http.response.body", "body": data, "more_body": True})
