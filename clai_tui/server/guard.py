"""What a TCP request must pass before any of its body is read: Host, Origin, token and rate."""

import re
from collections.abc import Sequence

from starlette.datastructures import Headers
from starlette.middleware.cors import CORSMiddleware
from starlette.routing import BaseRoute, Match, Router
from starlette.types import ASGIApp, Receive, Scope, Send

from clai_tui.config.models.api import ApiSettings
from clai_tui.protocol.errors import ClaiError, Forbidden
from clai_tui.server.connections import IDENTIFIED, TOKEN
from clai_tui.server.context import Context
from clai_tui.server.replies import failure

_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
_TOKEN_PROTOCOL = "bearer."
"""A browser cannot set a WebSocket's headers, but it can name subprotocols."""


class Guard:
    def __init__(self, context: Context, api: ASGIApp, webhooks: Sequence[BaseRoute]) -> None:
        self._context = context
        self._api = api
        self._webhooks = Router(webhooks, redirect_slashes=False)
        # It only sees the origins that `_check_origin` has let through.
        self._with_cors = CORSMiddleware(
            self._admit, allow_origin_regex=".*", allow_methods=("GET", "POST"), allow_headers=("*",)
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # A webhook has a secret of its own, and comes through a tunnel under any name.
        is_webhook = any(route.matches(scope)[0] != Match.NONE for route in self._webhooks.routes)
        try:
            _check_origin(scope, self._settings)
            if not is_webhook:
                _check_host(scope, self._settings)
        except Forbidden as error:
            await self._refuse(error, scope, receive, send)
        else:
            await (self._webhooks if is_webhook else self._with_cors)(scope, receive, send)

    @property
    def _settings(self) -> ApiSettings:
        return self._context.runtime.config.home().api

    async def _admit(self, scope: Scope, receive: Receive, send: Send) -> None:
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


def _check_host(scope: Scope, settings: ApiSettings) -> None:
    """A web page can reach loopback by pointing its own name there."""
    host = re.sub(r":[0-9]*$", "", Headers(scope=scope).get("host", "").lower()).strip("[]")
    named = [name.lower().strip("[]") for name in settings.hosts]
    if host not in (*_LOOPBACK_NAMES, scope["server"][0], *named):
        raise Forbidden("This Host is not allowed. Add its name to `hosts` under [api] in config.toml.")


def _check_origin(scope: Scope, settings: ApiSettings) -> None:
    origin = Headers(scope=scope).get("origin")
    if origin is not None and origin.lower() not in map(str.lower, settings.origins):
        raise Forbidden("This Origin is not allowed. Add it to `origins` under [api] in config.toml.")


def _presented(scope: Scope) -> str:
    scheme, _, value = Headers(scope=scope).get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return value.strip()
    offered = (name for name in scope.get("subprotocols", ()) if name.startswith(_TOKEN_PROTOCOL))
    return str(next(offered, "")).removeprefix(_TOKEN_PROTOCOL)
