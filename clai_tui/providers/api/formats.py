"""Puts each kind's SDK and format together. Only the SDK in use is imported."""

from clai_tui.providers.api.adapter import ApiProvider
from clai_tui.providers.api.anthropic_request import AnthropicFormat
from clai_tui.providers.api.chat_request import ChatFormat
from clai_tui.providers.api.history import Histories
from clai_tui.providers.api.lean_import import import_sdks_leanly
from clai_tui.providers.api.responses_request import ResponsesFormat
from clai_tui.providers.base import Provider
from clai_tui.providers.endpoint import Endpoint


def open_provider(endpoint: Endpoint, key: str | None, histories: Histories) -> Provider:
    import_sdks_leanly()
    if endpoint.settings.kind == "anthropic":
        from clai_tui.providers.api.anthropic_sdk import AnthropicConnection

        return ApiProvider(AnthropicConnection(endpoint, key), AnthropicFormat(endpoint), histories)

    from clai_tui.providers.api.openai_sdk import OpenAIConnection

    api = ChatFormat(endpoint) if endpoint.settings.kind == "openai" else ResponsesFormat()
    return ApiProvider(OpenAIConnection(endpoint, key), api, histories)
