"""The connection for the Messages format."""

from collections.abc import Mapping

import anthropic
import httpx2

from clai_tui.providers.api.connection import Connection, network_error
from clai_tui.providers.api.errors import http_error
from clai_tui.providers.endpoint import Endpoint

API_VERSION = "2026-10-21"
"""The version that `anthropic_stream` reads, whichever the SDK prefers."""


class AnthropicConnection(Connection):
    failures: tuple[type[Exception], ...] = (*Connection.failures, anthropic.APIConnectionError)

    def __init__(self, endpoint: Endpoint, key: str | None) -> None:
        super().__init__(endpoint, key)
        options = self.http_options()
        official = endpoint.preset == "anthropic"
        self._client = anthropic.AsyncAnthropic(
            # With no key at all, the SDK would look for one in the environment and on the disk.
            api_key=key or "unused",
            base_url=endpoint.base_url,
            max_retries=0,
            timeout=options["timeout"],
            open_telemetry=False,
            http_client=anthropic.DefaultAioHttpClient(**options),
        )
        if not official:
            # The SDK sends ANTHROPIC_CUSTOM_HEADERS to any address, and has no option against it.
            self._client._custom_headers = {}
        self._authorization: dict[str, str | anthropic.Omit] = {
            "Authorization": f"Bearer {key}" if key else anthropic.omit,
            "X-Api-Key": key if key and not official else anthropic.omit,  # older gateways read only this
        }

    async def send(
        self, url: str, body: bytes | None, headers: Mapping[str, str], query: Mapping[str, str]
    ) -> httpx2.Response:
        options: anthropic.RequestOptions = {
            "headers": {**headers, **self._authorization, "anthropic-version": API_VERSION},
            "params": self.parameters(query),
        }
        try:
            if body is None:
                return await self._client.get(url, cast_to=httpx2.Response, options=options)
            stream = await self._client.post(
                url,
                cast_to=object,
                content=body,
                options=options,
                stream=True,
                stream_cls=anthropic.AsyncStream[object],
            )
        except anthropic.APIStatusError as error:
            raise http_error(error.status_code, error.response.headers, error.response.content, url) from None
        except self.failures as error:
            raise network_error(url, error) from None
        return stream.response

    async def aclose(self) -> None:
        await self._client.close()
