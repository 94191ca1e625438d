"""The connection for both OpenAI formats."""

from collections.abc import Mapping

import httpx2
import openai

from clai_tui.providers.api.connection import Connection, network_error
from clai_tui.providers.api.errors import http_error
from clai_tui.providers.endpoint import Endpoint


class _ThirdPartyClient(openai.AsyncOpenAI):
    """The SDK's own headers include `OPENAI_*` variables, whatever the address."""

    @property
    def default_headers(self) -> dict[str, str | openai.Omit]:
        return {
            "Accept": "application/json",
            "Content-Type": "application/json",
            "User-Agent": self.user_agent,
        }


class OpenAIConnection(Connection):
    failures: tuple[type[Exception], ...] = (*Connection.failures, openai.APIConnectionError)

    def __init__(self, endpoint: Endpoint, key: str | None) -> None:
        super().__init__(endpoint, key)
        options = self.http_options()
        self._client = (openai.AsyncOpenAI if endpoint.preset == "openai" else _ThirdPartyClient)(
            api_key=key or "",
            admin_api_key="",
            base_url=endpoint.base_url,
            max_retries=0,
            timeout=options["timeout"],
            http_client=openai.DefaultAioHttpClient(**options),
        )
        self._authorization: str | openai.Omit = f"Bearer {key}" if key else openai.omit

    async def send(
        self, url: str, body: bytes | None, headers: Mapping[str, str], query: Mapping[str, str]
    ) -> httpx2.Response:
        options: openai.RequestOptions = {
            "headers": {**headers, "Authorization": self._authorization},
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
                stream_cls=openai.AsyncStream[object],
            )
        except openai.APIStatusError as error:
            raise http_error(error.status_code, error.response.headers, error.response.content, url) from None
        except self.failures as error:
            raise network_error(url, error) from None
        return stream.response

    async def aclose(self) -> None:
        await self._client.close()
