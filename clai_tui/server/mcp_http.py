"""`POST /mcp`: clai as an MCP server, with the tools that the caller's token allows."""

from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.types import Receive, Scope, Send

from clai_tui.client.mcp_server import build_server
from clai_tui.protocol.commands import Command, WaitRun
from clai_tui.server import dispatch
from clai_tui.server.context import Context
from clai_tui.server.replies import explained


async def answer(context: Context, scope: Scope, receive: Receive, send: Send) -> None:
    async def call[R](command: Command[R]) -> R:
        try:
            with context.tokens.until_revoked(context.token if isinstance(command, WaitRun) else None):
                return await dispatch.perform(context, command)
        except Exception as error:
            raise explained(context, error) from error

    # Nothing outlives the request, so there is no session to leak or to take over.
    server = build_server(call, context.token.scope if context.token else "run")
    manager = StreamableHTTPSessionManager(server, json_response=True, stateless=True)
    async with manager.run():
        await manager.handle_request(scope, receive, send)
