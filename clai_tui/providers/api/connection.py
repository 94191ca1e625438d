"""HTTP through a vendor's SDK, which hands back the raw response."""

import re
from collections.abc import Mapping
from typing import Any, cast

import aiohttp
import httpx2

from clai_tui.config.masking import Masker
from clai_tui.protocol.plain_text import one_line
from clai_tui.providers.api.errors import http_error
from clai_tui.providers.api.transport import Transport
from clai_tui.providers.base import ProviderError
from clai_tui.providers.endpoint import Endpoint

LONGEST_ERROR = 1000


class Connection:
    """The two SDKs have the same shape and no common types. A subclass makes the client."""

    _client: Any
    _headers: Mapping[str, object]
    status_error: type[Any]
    stream_class: type[Any]
    failures: tuple[type[Exception], ...] = (
        httpx2.RequestError,
        aiohttp.ClientError,
        aiohttp.http.HttpProcessingError,
        OSError,
    )
    """What a broken connection raises."""

    def __init__(self, endpoint: Endpoint, key: str | None) -> None:
        self.endpoint = endpoint
        self._masker = Masker(filter(None, [key, endpoint.query]))

    async def send(
        self, url: str, body: bytes | None, headers: Mapping[str, str], query: Mapping[str, str]
    ) -> httpx2.Response:
        """POST `body`, or GET. The response has a good status and is unread; the caller closes it."""
        options = {
            "headers": {**headers, **self._headers},
            "params": {**httpx2.QueryParams(self.endpoint.query), **query},
        }
        try:
            if body is None:
                response = await self._client.get(url, cast_to=httpx2.Response, options=options)
            else:
                stream = await self._client.post(
                    url,
                    cast_to=object,
                    content=body,
                    options=options,
                    stream=True,
                    stream_cls=self.stream_class,
                )
                response = stream.response
        except self.status_error as error:
            raise http_error(error.status_code, error.response.headers, error.response.content, url) from None
        except self.failures as error:
            raise network_error(url, error) from None
        return cast(httpx2.Response, response)

    async def aclose(self) -> None:
        await self._client.close()

    def client_options(self) -> dict[str, Any]:
        """Retries and timeouts are ours."""
        # A redirect would carry the key and the conversation to an address that nobody configured.
        http = httpx2.AsyncClient(transport=Transport(self.endpoint), follow_redirects=False, trust_env=False)
        return {"base_url": self.endpoint.base_url, "max_retries": 0, "timeout": None, "http_client": http}

    def for_operator(self, error: ProviderError) -> ProviderError:
        """Servers quote keys in their errors, and may send anything else too."""
        error.args = (one_line(self._masker.mask(str(error)), LONGEST_ERROR),)
        return error


def network_error(url: str, error: BaseException) -> ProviderError:
    error = error.__cause__ or error
    if isinstance(error, ProviderError):  # the transport's, which an SDK has wrapped
        return error
    cause = re.sub(r"://\S*@", "://", str(error))  # a proxy's address may hold a password
    return ProviderError("network", f"the connection to {url} failed: {cause or type(error).__name__}")


def wrong_content(url: str, response: httpx2.Response) -> ProviderError:
    content_type = response.headers.get("content-type", "no content type")
    return ProviderError("request", f"{url} answered with {content_type}, not as a model API; check base_url")
