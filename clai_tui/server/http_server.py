"""Uvicorn on a socket of ours."""

import asyncio
import socket
from typing import Any

import anyio
import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.h11_impl import H11Protocol

_LARGEST_FRAME = 4096
"""Clients have nothing to say on a WebSocket."""


def _websocket_protocol(**arguments: Any) -> asyncio.Protocol:
    from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol

    return WebSocketsSansIOProtocol(**arguments)


async def serve_http(app: ASGIApp, listener: socket.socket, http: type[H11Protocol] = H11Protocol) -> None:
    """Until cancelled. Uvicorn's own loop wakes ten times a second and takes over the signals."""
    config = uvicorn.Config(
        app,
        http=http,
        ws=_websocket_protocol,  # type: ignore[arg-type]
        ws_max_size=_LARGEST_FRAME,
        ws_per_message_deflate=False,
        interface="asgi3",
        lifespan="off",
        log_config=None,
        access_log=False,
        proxy_headers=False,
    )
    config.load()
    server = uvicorn.Server(config)
    server.lifespan = config.lifespan_class(config)
    with anyio.CancelScope(shield=True):
        await server.startup([listener])
    try:
        await anyio.sleep_forever()
    finally:
        for accepting in server.servers:
            accepting.close()
        for connection in list(server.server_state.connections):
            connection.transport.close()
        with anyio.move_on_after(1, shield=True):
            while server.server_state.tasks:
                await anyio.sleep(0.005)
        for connection in list(server.server_state.connections):  # their readers have stalled
            connection.transport.abort()
