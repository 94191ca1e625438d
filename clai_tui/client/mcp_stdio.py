"""clai's MCP server on this process's stdin and stdout."""

from collections.abc import Callable

import anyio
from mcp.server.stdio import stdio_server

from clai_tui.client.connection import Client, NotRunning
from clai_tui.client.mcp_server import build_server
from clai_tui.client.workspace_tools import Scope
from clai_tui.protocol.commands import Access, Command


def serve_stdio(connect: Callable[[], Client], access: Access, scope: Scope | None = None) -> None:
    """Until stdin ends. `connect` starts the runtime, again if it stops meanwhile."""
    client = connect()

    def call_blocking[R](command: Command[R]) -> R:
        try:
            return client.call(command)
        except NotRunning:
            return connect().call(command)

    async def call[R](command: Command[R]) -> R:
        return await anyio.to_thread.run_sync(call_blocking, command, abandon_on_cancel=True)

    async def serve() -> None:
        server = build_server(call, access, scope)
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    anyio.run(serve)
