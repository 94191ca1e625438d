"""What a TCP request must pass before any of its body is read: Host, Origin, token and rate."""

import re

from starlette.datastructures import Headers
from starlette.middleware.cors import CORSMiddleware
from starlette.routing import BaseRoute, Match, Router
from starlette.types import ASGIApp, Receive, Scope, Send

from clai_tui.config.models.api import ApiSettings
from clai_tui.protocol.errors import ClaiError, Forbidden
from clai_tui.server.connections import IDENTIFIED
from clai_tui.server.context import Context
from clai_tui.server.replies import failure

TOKEN = "token"
"""In a request's state: the caller's."""
_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
_TOKEN_PROTOCOL = "bearer."
"""A browser cannot set a WebSocket's headers, but it can name subprotocols."""


class Guard:
    def __init__(self, context: Context, api: ASGIApp, without_token: list[BaseRoute]) -> None:
        self._context = context
        self._api = api
        self._without_token = Router(without_token, redirect_slashes=False)
        # It only sees the origins that `_check_source` has let through.
        self._with_cors = CORSMiddleware(
            self._admit, allow_origin_regex=".*", allow_methods=("GET", "POST"), allow_headers=("*",)
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            _check_source(scope, self._settings)
        except Forbidden as error:
            await self._refuse(error, scope, receive, send)
        else:
            await self._with_cors(scope, receive, send)

    @property
    def _settings(self) -> ApiSettings:
        return self._context.runtime.config.home().api

    async def _admit(self, scope: Scope, receive: Receive, send: Send) -> None:
        if any(route.matches(scope)[0] == Match.FULL for route in self._without_token.routes):
            await self._without_token(scope, receive, send)
            return
        tokens = self._context.tokens
        try:
            token = scope["state"][TOKEN] = tokens.identify(_presented(scope))
            with tokens.request(token, self._settings.requests_per_minute):
                scope["state"][IDENTIFIED]()
                await self._api(scope, receive, send)
        except ClaiError as error:
            await self._refuse(error, scope, receive, send)

    async def _refuse(self, error: ClaiError, scope: Scope, receive: Receive, send: Send) -> None:
        self._context.tally.refusals[error.http_status] += 1
        await failure(self._context, error)(scope, receive, send)


def _check_source(scope: Scope, settings: ApiSettings) -> None:
    """A web page can reach loopback, under its own origin or by pointing its own name there."""
    headers = Headers(scope=scope)
    host = re.sub(r":[0-9]*$", "", headers.get("host", "").lower()).strip("[]")
    named = [name.lower().strip("[]") for name in settings.hosts]
    if host not in (*_LOOPBACK_NAMES, scope["server"][0], *named):
        raise Forbidden("This Host is not allowed. Add its name to `hosts` under [api] in config.toml.")
    if "origin" in headers and headers["origin"].lower() not in map(str.lower, settings.origins):
        raise Forbidden("This Origin is not allowed. Add it to `origins` under [api] in config.toml.")


def _presented(scope: Scope) -> str:
    scheme, _, value = Headers(scope=scope).get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return value.strip()
    offered = (name for name in scope.get("subprotocols", ()) if name.startswith(_TOKEN_PROTOCOL))
    return str(next(offered, "")).removeprefix(_TOKEN_PROTOCOL)
