"""How many tokens each model can take."""

import re
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import suppress

import anyio

from clai_tui.config.models.provider import SMALLEST_WINDOW, ProviderSettings
from clai_tui.config.models.values import ModelName
from clai_tui.providers.base import Provider, ProviderError
from clai_tui.providers.endpoint import Endpoint
from clai_tui.providers.pricing import published_window

_LIST_PATIENCE_SECONDS = 3
_FRESH_SECONDS = 3600
_UNKNOWN_SECONDS = 30
"""Before a private server is asked again: it may know once it has loaded the model."""
_STATED = re.compile(
    r"(?:maximum (?:context|prompt) length is|context (?:size|length|window) (?:of only|of|is)) (\d+)"
    r"|limit of (\d+) tokens"
    r"|(?:context size|context length|tokens allowed) \((\d+)|\d(?: tokens)? > (\d+)|(\d+) maximum context"
)

_Key = tuple[ModelName, ProviderSettings]


def stated_window(error: str) -> int | None:
    """The window that an overflow error names."""
    found = _STATED.search(re.sub(r"(?<=\d),(?=\d{3})", "", error.lower()))
    window = int(next(filter(None, found.groups()))[:12]) if found else 0
    return window if window >= SMALLEST_WINDOW else None


class Windows:
    def __init__(self, provider: Callable[[str, ProviderSettings], Awaitable[Provider]]) -> None:
        self._provider = provider
        self._stated: dict[_Key, int] = {}
        self._found: dict[_Key, int | None] = {}
        self._fresh_until: dict[_Key, float] = {}
        self._looking: defaultdict[_Key, anyio.Lock] = defaultdict(anyio.Lock)

    def known(self, name: ModelName, settings: ProviderSettings) -> int | None:
        """The setting, else what was looked up; but never more than an overflow error has stated."""
        key = (name, settings)
        windows = (settings.context_window or self._found.get(key), self._stated.get(key))
        return min(filter(None, windows), default=None)

    async def look_up(self, name: ModelName, settings: ProviderSettings) -> int | None:
        """Asks the provider once an hour. A coding CLI makes room in its own window."""
        key = (name, settings)
        if not (settings.context_window or settings.is_cli) and self._is_stale(key):
            async with self._looking[key]:  # agents that start together ask once
                if self._is_stale(key):
                    await self._refresh(name, settings)
        return self.known(name, settings)

    def overflowed(self, name: ModelName, settings: ProviderSettings, error: ProviderError) -> None:
        if window := stated_window(str(error)):
            self._stated[name, settings] = window

    def _is_stale(self, key: _Key) -> bool:
        return time.monotonic() >= self._fresh_until.get(key, 0)

    async def _refresh(self, name: ModelName, settings: ProviderSettings) -> None:
        key, endpoint = (name, settings), Endpoint.of(name.provider, settings)
        self._found[key] = (
            await self._listed(name, settings)
            or self._found.get(key)
            or await anyio.to_thread.run_sync(published_window, endpoint, name.model)
        )
        soon = endpoint.local and not self._found[key]
        self._fresh_until[key] = time.monotonic() + (_UNKNOWN_SECONDS if soon else _FRESH_SECONDS)

    async def _listed(self, name: ModelName, settings: ProviderSettings) -> int | None:
        with suppress(ProviderError):
            provider = await self._provider(name.provider, settings)
            with anyio.move_on_after(_LIST_PATIENCE_SECONDS):
                windows = {model.id: model.context_window for model in await provider.list_models()}
                return windows.get(name.model) or windows.get(f"{name.model}:latest")
        return None
