"""A GET through the network guard, with every redirect checked and with limits on time and size."""

import ssl
from base64 import b64encode
from collections.abc import AsyncIterator, Mapping

import anyio
import h11
import httpx2
from msgspec import Struct

from clai_tui.config.hosts import Endpoint
from clai_tui.protocol.version import VERSION
from clai_tui.sandbox.network.dialer import start_tls
from clai_tui.sandbox.network.guard import NetworkGuard
from clai_tui.sandbox.network.http_peer import BROKEN, HttpPeer, cause_of
from clai_tui.tools.base import ToolError

FETCH_SECONDS = 30
MOST_REDIRECTS = 5
LARGEST_BODY = 10_000_000
_HEADERS = {
    "User-Agent": f"Mozilla/5.0 (compatible; clai/{VERSION})",
    "Accept": "text/markdown, text/html;q=0.9, */*;q=0.8",
    "Accept-Encoding": "gzip, deflate",
    "Connection": "close",
}


class Page(Struct, frozen=True):
    url: httpx2.URL
    status: int
    media_type: str
    charset: str | None
    """The one that the server named."""
    body: bytes


def parse_url(text: str) -> httpx2.URL:
    text = text.strip()
    try:
        url = httpx2.URL(text if "://" in text else f"https://{text}")
        endpoint_of(url)
    except (httpx2.InvalidURL, ValueError) as error:
        raise ToolError(f"{text[:300]!r} is not a URL that can be fetched: {error}.") from error
    return url


def endpoint_of(url: httpx2.URL) -> Endpoint:
    if url.scheme not in ("http", "https"):
        raise ValueError("only http and https are supported")
    return Endpoint.parse(url.netloc.decode(), 443 if url.scheme == "https" else 80)


async def get(guard: NetworkGuard, url: httpx2.URL, headers: Mapping[str, str] | None = None) -> Page:
    """`headers` may hold a key, so they go to the first origin only."""
    origin = (url.scheme, url.netloc)
    cookies = httpx2.Cookies()
    seconds_left: float = FETCH_SECONDS
    for _ in range(MOST_REDIRECTS + 1):
        own = (headers or {}) if (url.scheme, url.netloc) == origin else {}
        request = httpx2.Request("GET", url, headers={**_HEADERS, **own}, cookies=cookies)
        await guard.permit(endpoint_of(url))  # the wait for a person is not timed
        started = anyio.current_time()
        try:
            with anyio.fail_after(seconds_left):
                response, body = await _exchange(guard, request)
            seconds_left -= anyio.current_time() - started
            if not response.has_redirect_location:
                media_type = response.headers.get("Content-Type", "").partition(";")[0].strip().lower()
                charset = response.charset_encoding and response.encoding
                return Page(url, response.status_code, media_type, charset, body)
            cookies.extract_cookies(response)
            url = url.join(response.headers["Location"])
            endpoint_of(url)
        except TimeoutError as error:
            raise ToolError(f"{url} did not answer in full within {FETCH_SECONDS} seconds.") from error
        except ssl.SSLCertVerificationError as error:
            raise ToolError(f"The certificate of {url.host} is not trusted: {cause_of(error)}.") from error
        except (*BROKEN, httpx2.DecodingError, httpx2.InvalidURL, ValueError) as error:
            raise ToolError(f"Cannot fetch {url}: {cause_of(error)}.") from error
    raise ToolError(f"More than {MOST_REDIRECTS} redirects; the last was to {url}.")


async def _exchange(guard: NetworkGuard, request: httpx2.Request) -> tuple[httpx2.Response, bytes]:
    url = request.url
    target = endpoint_of(url)
    link = await guard.connect(target, plain_http=url.scheme == "http")
    async with link.stream:
        stream = await start_tls(link.stream, url.raw_host.decode()) if url.scheme == "https" else link.stream
        server = HttpPeer(stream, h11.CLIENT)
        path, headers = url.raw_path, request.headers.raw
        if url.userinfo:
            headers.append(
                (b"Authorization", b"Basic " + b64encode(f"{url.username}:{url.password}".encode()))
            )
        if link.upstream:
            path, headers = b"http://" + url.netloc + path, [*headers, *link.upstream.headers]
        await server.send(h11.Request(method="GET", target=path, headers=headers), h11.EndOfMessage())
        head = await server.response()
        response = httpx2.Response(
            head.status_code, headers=head.headers.raw_items(), stream=_Body(server), request=request
        )
        return response, b"" if response.has_redirect_location else await _read(response)


async def _read(response: httpx2.Response) -> bytes:
    too_large = ToolError(
        f"{response.url} is larger than {LARGEST_BODY // 10**6} MB. Download it with the shell."
    )
    if int(response.headers.get("Content-Length", 0)) > LARGEST_BODY:
        raise too_large
    body = bytearray()
    async for unpacked in response.aiter_bytes():
        body += unpacked
        if len(body) > LARGEST_BODY:
            raise too_large
    return bytes(body)


class _Body(httpx2.AsyncByteStream):
    def __init__(self, server: HttpPeer) -> None:
        self._server = server

    async def __aiter__(self) -> AsyncIterator[bytes]:
        while isinstance(event := await self._server.receive(), h11.Data):
            yield bytes(event.data)
