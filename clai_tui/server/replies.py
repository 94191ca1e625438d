"""Replies and errors as JSON."""

import logging

import msgspec
from starlette.responses import Response

from clai_tui.protocol.errors import ClaiError, Unauthorized, UsageError
from clai_tui.protocol.plain_text import storable
from clai_tui.server.context import Context
from clai_tui.server.tokens import OverLimit

log = logging.getLogger(__name__)


def json_reply(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, media_type="application/json")


def explained(context: Context, error: Exception) -> ClaiError:
    """What a caller may be told: no secret, and for a fault of ours, where its details are."""
    while isinstance(error, ExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, OverflowError):  # JSON's numbers have no bounds, and SQLite's and the clock's do
        log.info("A number was out of range", exc_info=error)
        error = UsageError(f"Bad request: a number is out of range ({error}).")
    if not isinstance(error, ClaiError):
        log.error("A request failed", exc_info=error)
        error = ClaiError(f"{error!r}. The details are in {context.runtime.paths.log}.")
    told = ClaiError(storable(context.runtime.known_secrets.masker().mask(str(error))))
    told.http_status = error.http_status
    return told


def failure(context: Context, error: Exception) -> Response:
    told = explained(context, error)
    response = json_reply({"error": str(told)}, told.http_status)
    if told.http_status == Unauthorized.http_status:
        response.headers["WWW-Authenticate"] = "Bearer"
    if isinstance(error, OverLimit):
        response.headers["Retry-After"] = str(error.retry_after)
    return response
