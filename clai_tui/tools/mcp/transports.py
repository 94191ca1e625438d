"""The three ways to a server, as the streams that the SDK's client takes."""

import json
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Any
from urllib.parse import urlsplit

import anyio
import httpx2
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage
from mcp_types import jsonrpc_message_adapter

from clai_tui.config.hosts import LOCALHOST, as_address
from clai_tui.config.models.mcp import McpServer
from clai_tui.protocol.plain_text import storable
from clai_tui.sandbox.program import RunningProgram
from clai_tui.tools.mcp.log import ServerLog

LARGEST_MESSAGE = 64 << 20
_TOO_LARGE = f"it sent a message of more than {LARGEST_MESSAGE >> 20} MB"
_CONNECT_SECONDS = 20
_EXIT_SECONDS = 1

Streams = tuple[Any, Any]
Lost = Callable[[str], None]


@asynccontextmanager
async def stdio(program: RunningProgram, log: ServerLog, lost: Lost) -> AsyncIterator[Streams]:
    """The SDK's own would start the process itself, and takes lines of any length."""
    to_client, incoming = anyio.create_memory_object_stream[SessionMessage]()
    outgoing, from_client = anyio.create_memory_object_stream[SessionMessage]()

    async def take(line: bytes) -> None:
        if line.startswith(b"{"):
            with suppress(ValueError, RecursionError):
                # The SDK's own parser refuses half a surrogate pair, which a cut string often ends in.
                parsed = json.loads(line.decode(errors="replace"))
                if b"\\ud" in line or b"\\uD" in line:
                    parsed = json.loads(storable(json.dumps(parsed, ensure_ascii=False)))
                message = jsonrpc_message_adapter.validate_python(parsed, by_name=False)
                await to_client.send(SessionMessage(message))
                return
        if line:
            log.hear(line + b"\n")

    async def read() -> None:
        pending = bytearray()
        with to_client, suppress(anyio.BrokenResourceError):
            while data := await program.receive():
                *ends, rest = data.split(b"\n")
                for end in ends:
                    line, pending = bytes(pending + end), bytearray()
                    await take(line.removeprefix(b"\xef\xbb\xbf").strip())
                pending += rest
                if len(pending) > LARGEST_MESSAGE:
                    lost(_TOO_LARGE)
                    return
            await take(bytes(pending))
            with anyio.move_on_after(_EXIT_SECONDS):
                await program.ended()
            lost(program.ending + (f": {words}" if (words := log.last_lines()) else ""))

    async def write() -> None:
        async for item in from_client:
            with suppress(BrokenPipeError):  # the reader learns why
                await program.send(
                    f"{item.message.model_dump_json(by_alias=True, exclude_unset=True)}\n".encode()
                )

    with to_client, incoming, outgoing, from_client:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(read)
            tasks.start_soon(write)
            yield incoming, outgoing
            tasks.cancel_scope.cancel()


@asynccontextmanager
async def remote(
    settings: McpServer, auth: httpx2.Auth | None, refused: Callable[[int], None], lost: Lost
) -> AsyncIterator[Streams]:
    """`refused` hears the status of each POST that failed, which the SDK's errors leave out."""
    url = settings.url or ""

    async def inspect(response: httpx2.Response) -> None:
        if response.is_error and response.request.method == "POST":
            refused(response.status_code)
        if not response.headers.get("content-type", "").startswith("text/event-stream"):
            response.stream = _Capped(response.stream, lost)

    make_client = partial(
        httpx2.AsyncClient,
        headers={"Accept-Encoding": "identity", **settings.headers},
        timeout=httpx2.Timeout(_CONNECT_SECONDS, read=None),  # each call has its own deadline
        auth=auth,
        event_hooks={"response": [inspect]},
        trust_env=not _is_local(urlsplit(url).hostname or ""),
    )
    # `trust_env` is off to avoid the proxy, which must not lose SSL_CERT_FILE too.
    client = await anyio.to_thread.run_sync(lambda: make_client(verify=httpx2.create_ssl_context()))
    if settings.kind == "http":
        async with (
            client,
            streamable_http_client(
                url, http_client=client, max_sse_event_size=LARGEST_MESSAGE, keep_open_on_network_error=True
            ) as streams,
        ):
            yield streams
        return

    def factory(headers: Any = None, timeout: Any = None, auth: Any = None) -> httpx2.AsyncClient:
        return client

    to_client, incoming = anyio.create_memory_object_stream[SessionMessage | Exception]()

    async def relay() -> None:
        with to_client, suppress(anyio.BrokenResourceError):
            async for item in events:
                await to_client.send(item)
            lost("it closed the connection")

    with to_client, incoming:
        async with (
            sse_client(url, httpx_client_factory=factory, max_sse_event_size=LARGEST_MESSAGE) as (
                events,
                posts,
            ),
            anyio.create_task_group() as tasks,
        ):
            tasks.start_soon(relay)
            yield incoming, posts
            tasks.cancel_scope.cancel()


class _Capped(httpx2.AsyncByteStream):
    def __init__(self, body: Any, lost: Lost) -> None:
        self._body = body
        self._lost = lost

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._body:
            if (size := size + len(chunk)) > LARGEST_MESSAGE:
                self._lost(_TOO_LARGE)
                raise httpx2.ReadError(_TOO_LARGE)
            yield chunk

    async def aclose(self) -> None:
        await self._body.aclose()


def _is_local(host: str) -> bool:
    return host == LOCALHOST or bool((address := as_address(host)) and address.is_loopback)
