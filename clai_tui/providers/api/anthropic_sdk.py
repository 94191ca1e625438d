"""The connection for the Messages format."""

import anthropic

from clai_tui.providers.api.connection import Connection
from clai_tui.providers.endpoint import Endpoint

API_VERSION = "2026-10-21"
"""The version that `anthropic_stream` reads, whichever the SDK prefers."""


class AnthropicConnection(Connection):
    failures: tuple[type[Exception], ...] = (*Connection.failures, anthropic.APIConnectionError)
    status_error = anthropic.APIStatusError
    stream_class = anthropic.AsyncStream[object]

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
        self._headers = {
            "anthropic-version": API_VERSION,
            "Authorization": f"Bearer {key}" if key else anthropic.omit,
            "X-Api-Key": key if key and not official else anthropic.omit,  # older gateways read only this
        }
