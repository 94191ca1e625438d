"""The endpoint that fires schedules. A webhook's own secret stands in for a token."""

import hmac
from functools import partial
from urllib.parse import unquote_plus

from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from clai_tui.protocol.errors import ClaiError, NotFound
from clai_tui.protocol.plain_text import one_line
from clai_tui.protocol.webhooks import WEBHOOK_PATH, Delivery
from clai_tui.runtime.schedules.webhooks import LONGEST_PAYLOAD
from clai_tui.server.context import Context
from clai_tui.store.table import new_id
from clai_tui.store.webhooks import Hook

LARGEST_BODY = 25 << 20
"""As much as GitHub sends. It never sends a refused delivery again."""
_DECODED_BYTES = 13 * LONGEST_PAYLOAD
"""Enough for more than the longest payload, though a form spends up to 12 bytes on a character."""
_SIGNATURE = "x-hub-signature-256"
_ID_HEADERS = ("x-github-delivery", "idempotency-key")
_EVENT_HEADERS = ("x-github-event", "x-gitlab-event")


class _Refused(ClaiError):
    def __init__(self, http_status: int, message: str) -> None:
        super().__init__(message)
        self.http_status = http_status


def webhook_routes(context: Context) -> list[Route]:
    return [Route(WEBHOOK_PATH + "/{id}", partial(_answer, context), methods=["POST"])]


async def _answer(context: Context, request: Request) -> Response:
    try:
        return await _deliver(context, request)
    except ClientDisconnect:
        return Response(status_code=400)
    except ClaiError as error:
        headers = {"Retry-After": "60"} if error.http_status in (429, 503) else {}
        return JSONResponse({"error": str(error)}, error.http_status, headers)


async def _deliver(context: Context, request: Request) -> Response:
    runtime = context.runtime
    _, secret = _find(context, request)
    if _SIGNATURE not in request.headers:
        _authenticate(_presented(request), secret)
    start, size, signature = await _read(request, secret)
    if _SIGNATURE in request.headers:
        _authenticate(request.headers[_SIGNATURE], signature)
    hook, current = _find(context, request)  # again: it may have been closed or rotated during the upload
    _authenticate(secret, current)
    if request.headers.get("x-github-event") == "ping":
        return JSONResponse({"status": "pong"})
    payload = runtime.known_secrets.masker().mask(_text(request, start))
    if len(payload) > LONGEST_PAYLOAD or size > _DECODED_BYTES:
        payload = f"{payload[:LONGEST_PAYLOAD]}\n[Cut here. The whole was {size:,} bytes.]"
    delivery, new = runtime.scheduler.webhooks.accept(
        hook,
        Delivery(
            id=_header(request, _ID_HEADERS) or new_id(16),
            event=_header(request, _EVENT_HEADERS),
            at=runtime.journal.clock.now(),
            payload=payload,
        ),
    )
    status = ("started" if delivery.run else "queued") if new else "duplicate"
    return JSONResponse({"status": status, "delivery": delivery.id, "run": delivery.run}, 202 if new else 200)


def _find(context: Context, request: Request) -> tuple[Hook, str]:
    if found := context.runtime.scheduler.webhooks.find(request.path_params["id"], context.runtime.secrets):
        return found
    raise NotFound("There is no such webhook.")


async def _read(request: Request, secret: str) -> tuple[bytes, int, str]:
    """The body's start, size and signature. The rest is not kept: its sender may be anybody."""
    start, size, signature = bytearray(), 0, hmac.new(secret.encode(), digestmod="sha256")
    async for data in request.stream():
        if (size := size + len(data)) > LARGEST_BODY:
            raise _Refused(413, f"The body is over {LARGEST_BODY >> 20} MB.")
        start += data[: _DECODED_BYTES - len(start)]
        signature.update(data)
    return bytes(start), size, f"sha256={signature.hexdigest()}"


def _presented(request: Request) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    bearer = token.strip() if scheme.lower() == "bearer" else None
    return bearer or request.headers.get("x-gitlab-token") or request.query_params.get("secret", "")


def _authenticate(given: str, expected: str) -> None:
    if not hmac.compare_digest(given.encode(), expected.encode()):
        raise _Refused(401, "Sign the body in X-Hub-Signature-256, or send the secret as a bearer token.")


def _text(request: Request, start: bytes) -> str:
    """Only GitHub's kind of form is decoded, since `curl -d` labels anything a form."""
    text = start.decode("utf-8-sig", errors="replace")
    is_form = request.headers.get("content-type", "").startswith("application/x-www-form-urlencoded")
    return unquote_plus(text.removeprefix("payload=")) if is_form and text.startswith("payload=") else text


def _header(request: Request, names: tuple[str, ...]) -> str | None:
    return next((one_line(request.headers[name], 300) for name in names if request.headers.get(name)), None)
