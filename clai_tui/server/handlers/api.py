"""The API's listener, tokens and description."""

from collections.abc import AsyncGenerator
from functools import cache
from typing import Any

import anyio

from clai_tui.protocol import api
from clai_tui.server.all_events import follow_all
from clai_tui.server.context import Context
from clai_tui.server.routes import routes


async def status(context: Context, command: api.GetApiStatus) -> api.ApiStatus:
    listener = context.listener
    await listener.settled()
    return api.ApiStatus(
        socket=str(context.runtime.paths.socket),
        url=listener.url,
        beyond_loopback=listener.beyond_loopback,
        problem=listener.problem,
        tokens=len(context.tokens.all()),
    )


async def openapi(context: Context, command: api.GetOpenapi) -> dict[str, Any]:
    return await anyio.to_thread.run_sync(_description)


def create_token(context: Context, command: api.CreateToken) -> api.NewToken:
    return context.tokens.create(command.name, command.scope)


def list_tokens(context: Context, command: api.ListTokens) -> list[api.Token]:
    return context.tokens.all()


def revoke_token(context: Context, command: api.RevokeToken) -> api.Token:
    return context.tokens.revoke(command.name)


def follow_events(context: Context, command: api.FollowEvents) -> AsyncGenerator[bytes]:
    if command.workspace is not None:
        context.check_workspace(command.workspace)
    return follow_all(context.runtime, command)


@cache
def _description() -> dict[str, Any]:
    from clai_tui.server.openapi import describe

    return describe(routes())
