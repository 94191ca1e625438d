"""The connection for both OpenAI formats."""

import openai

from clai_tui.providers.api.connection import Connection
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
    status_error = openai.APIStatusError
    stream_class = openai.AsyncStream[object]

    def __init__(self, endpoint: Endpoint, key: str | None) -> None:
        super().__init__(endpoint, key)
        self._client = (openai.AsyncOpenAI if endpoint.preset == "openai" else _ThirdPartyClient)(
            api_key=key or "", admin_api_key="", **self.client_options()
        )
        self._headers = {"Authorization": f"Bearer {key}" if key else openai.omit}
