"""Where a proxied request goes, and what of it is passed on."""

import re

import h11

from clai_tui.config.hosts import BadHost, Endpoint
from clai_tui.sandbox.network.upstream import Upstream

Headers = list[tuple[bytes, bytes]]

_URL = re.compile(rb"http://(?P<authority>[^/?#]*)(?P<path>[^#]*)(#.*)?", re.IGNORECASE)
_FRAMING = frozenset({b"content-length", b"transfer-encoding"})
_HOP_BY_HOP = frozenset(
    {b"connection", b"host", b"keep-alive", b"te", b"trailer", b"upgrade"}
    | {b"proxy-authenticate", b"proxy-authorization", b"proxy-connection"}
)


class BadRequest(Exception):
    pass


def target_of(request: h11.Request) -> Endpoint:
    """From the request line alone: a Host header never decides."""
    framing = [header for header in request.headers if header[0] in _FRAMING]
    if len(framing) > 1:
        raise BadRequest("A request cannot have both Content-Length and Transfer-Encoding.")
    try:
        if request.method != b"CONNECT":
            return Endpoint.parse(_url(request)["authority"].decode(), 80)
        if framing not in ([], [(b"content-length", b"0")]):
            raise BadRequest("CONNECT cannot have a body.")
        return Endpoint.parse(request.target.decode())
    except BadHost as error:
        raise BadRequest(f"{request.target[:300].decode()} names no valid host and port.") from error


def onward_request(request: h11.Request, upstream: Upstream | None) -> h11.Request:
    """Its Host is the URL's, so that a server shared by many sites serves the one that was checked."""
    url = _url(request)
    headers = [(b"Host", url["authority"]), *end_to_end(request), (b"Connection", b"close")]
    path = url["path"] if url["path"].startswith(b"/") else b"/" + url["path"]
    if upstream is None:
        return h11.Request(method=request.method, target=path, headers=headers)
    whole = b"http://" + url["authority"] + path
    return h11.Request(method=request.method, target=whole, headers=[*headers, *upstream.headers])


def end_to_end(message: h11.Request | h11.Response | h11.InformationalResponse) -> Headers:
    connection = b",".join(value for name, value in message.headers if name == b"connection")
    dropped = _HOP_BY_HOP | ({option.strip() for option in connection.lower().split(b",")} - _FRAMING)
    return [(name, value) for name, value in message.headers.raw_items() if name.lower() not in dropped]


def _url(request: h11.Request) -> re.Match[bytes]:
    if not (url := _URL.fullmatch(request.target)):
        raise BadRequest("This is a proxy: send a whole http:// URL, or CONNECT for anything else.")
    return url
