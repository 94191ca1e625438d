"""The connection for the Messages format."""

import os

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
        official = endpoint.preset == "anthropic"
        # The SDK sends these to any address, unless each is overridden.
        custom = "" if official else os.environ.get("ANTHROPIC_CUSTOM_HEADERS", "")
        withheld = {line.partition(":")[0].strip(): anthropic.omit for line in custom.split("\n")}
        # With no key at all, the SDK would look for one in the environment and on the disk.
        self._client = anthropic.AsyncAnthropic(
            api_key=key or "unused", open_telemetry=False, **self.client_options()
        )
        self._headers = {
            **withheld,
            "anthropic-version": API_VERSION,
            "Authorization": f"Bearer {key}" if key else anthropic.omit,
            "X-Api-Key": key if key and not official else anthropic.omit,  # older gateways read only this
        }
