"""What a browser is sent for one artifact. The page is an agent's, so it is treated as hostile."""

import mimetypes
import re
import secrets
from collections.abc import Iterator
from html import escape
from typing import BinaryIO
from urllib.parse import quote

import anyio
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response, StreamingResponse
from starlette.types import Receive, Scope, Send

from clai_tui.protocol.errors import UsageError
from clai_tui.runtime.artifacts.site import Site
from clai_tui.server.connections import IDENTIFIED

_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:[0-9]{1,5})?")
"""On any port, as a tunnel's near end may differ."""
_SANDBOX = "allow-scripts allow-forms allow-modals"
"""Without `allow-same-origin`: cookies ignore ports, so the page would see those of other local services."""
_HEADERS = {
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Permissions-Policy": "camera=(), microphone=(), geolocation=(), usb=()",
    "Content-Security-Policy": "default-src 'none'; sandbox",
}
_PASSIVE = re.compile(r"image/(png|jpeg|gif|webp)|application/pdf|(audio|video)/[\w.-]+(?<!xml)")
_FRAME = (
    '<!doctype html><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
    "<title>{title}</title><style>iframe{{position:fixed;inset:0;width:100%;height:100%;border:0}}</style>"
    '<iframe sandbox="{sandbox}" src="{source}"></iframe>'
)


class ArtifactPages:
    """An ASGI app."""

    def __init__(self, site: Site, online: bool) -> None:
        self.site = site
        self.token = secrets.token_urlsafe(24)
        self._online = online

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await send({"type": "websocket.close"})
        response = await self._answer(Request(scope))
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        return await response(scope, receive, send)

    async def _answer(self, request: Request) -> Response:
        host = request.headers.get("host", "")
        token, _, path = request.scope["path"].removeprefix("/").partition("/")
        if not _LOOPBACK.fullmatch(host):
            return PlainTextResponse("Artifacts are served only as 127.0.0.1 or localhost.", 403)
        if not secrets.compare_digest(token.encode(errors="replace"), self.token.encode()):
            return PlainTextResponse("Not found. Use the whole URL that clai showed.", 404)
        request.scope["state"][IDENTIFIED]()
        if request.method not in ("GET", "HEAD"):
            return PlainTextResponse("Artifacts are read-only.", 405, {"Allow": "GET, HEAD"})
        path += "index.html" if not path or path.endswith("/") else ""
        try:
            file = await anyio.to_thread.run_sync(self.site.open, path)
        except UsageError:
            return PlainTextResponse("Not found, or not a part of this artifact.", 404)
        own = f"http://{host}/{self.token}/"
        kind = mimetypes.guess_file_type(path)[0] or "text/plain"
        if request.headers.get("sec-fetch-dest") == "document" and not _PASSIVE.fullmatch(kind):
            file.close()
            return self._frame(own, path, request.url.query)
        # Having no origin, the page needs CORS for its own modules, fonts and data.
        headers = {"Content-Security-Policy": self._policy(own, kind), "Access-Control-Allow-Origin": "null"}
        return StreamingResponse(_chunks(file), headers=headers, media_type=kind)

    def _frame(self, own: str, path: str, query: str) -> Response:
        """No policy stops a tab from carrying data away by going to another site. One does stop a frame."""
        source = f"{own}{quote(path)}?{query}{'&' if query else ''}framed"
        page = _FRAME.format(title=escape(path), sandbox=_SANDBOX, source=escape(source))
        policy = f"default-src 'none'; style-src 'unsafe-inline'; frame-src {own}; frame-ancestors 'none'"
        return HTMLResponse(page, headers={"Content-Security-Policy": policy})

    def _policy(self, own: str, kind: str) -> str:
        sources = f"{own} data: blob:{' https:' if self._online else ''}"
        policy = f"default-src {sources} 'unsafe-inline' 'unsafe-eval'; form-action {own}; base-uri {own}"
        return policy if kind == "application/pdf" else f"{policy}; sandbox {_SANDBOX}"


def _chunks(file: BinaryIO) -> Iterator[bytes]:
    with file:
        while chunk := file.read(1 << 18):
            yield chunk
