"""aiohttp under an SDK's client. The SDKs' own transport hides the socket, and reads a body of any size."""

import urllib.request
from collections.abc import AsyncIterator
from functools import cache, cached_property

import aiohttp
import httpx2

from clai_tui.providers.base import ProviderError
from clai_tui.providers.endpoint import Endpoint

CONNECT_SECONDS = 15
LONGEST_BODY = 64 * 2**20
_SOURCE = "aiohttp_response"
_ssl_context = cache(httpx2.create_ssl_context)


class Transport(httpx2.AsyncBaseTransport):
    def __init__(self, endpoint: Endpoint) -> None:
        """Loads certificates, so call it off the event loop."""
        self._local = endpoint.local
        self._proxy = _proxy_for(endpoint)
        self._ssl = _ssl_context() if self._proxy or endpoint.base_url.startswith("https:") else True

    @cached_property
    def _session(self) -> aiohttp.ClientSession:
        # llama-server drops a connection after a stream, just as the next request would take it.
        connector = aiohttp.TCPConnector(limit=0, keepalive_timeout=0 if self._local else 30, ssl=self._ssl)
        timeout = aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS)
        return aiohttp.ClientSession(
            connector=connector, timeout=timeout, cookie_jar=aiohttp.DummyCookieJar()
        )

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        request.headers.pop("accept-encoding", None)  # aiohttp unpacks, so it says what it can
        source = await self._session.request(
            request.method,
            str(request.url),
            headers=request.headers,
            data=request.content or None,
            proxy=self._proxy,
            allow_redirects=False,
        )
        headers = [(name, value) for name, value in source.raw_headers if name.lower() != b"content-encoding"]
        return httpx2.Response(
            source.status, headers=headers, stream=_Body(source), extensions={_SOURCE: source}
        )

    async def aclose(self) -> None:
        await self._session.close()


def source_of(response: httpx2.Response) -> aiohttp.ClientResponse:
    """To read a stream from: every layer of iterators costs microseconds for each chunk."""
    source: aiohttp.ClientResponse = response.extensions[_SOURCE]
    return source


class _Body(httpx2.AsyncByteStream):
    """For what is read whole: an error, a list of models, or a reply that was not streamed."""

    def __init__(self, source: aiohttp.ClientResponse) -> None:
        self._source = source

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        while data := await self._source.content.readany():
            if (size := size + len(data)) > LONGEST_BODY:
                raise ProviderError("request", f"the response is larger than {LONGEST_BODY >> 20} MB")
            yield data

    async def aclose(self) -> None:
        self._source.release()


def _proxy_for(endpoint: Endpoint) -> str | None:
    """A proxy cannot reach a private server, and has no business seeing its traffic."""
    scheme, _, address = endpoint.base_url.partition("://")
    if endpoint.local or urllib.request.proxy_bypass(address.partition("/")[0]):
        return None
    proxies = urllib.request.getproxies()
    proxy = proxies.get(scheme) or proxies.get("all")
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy
