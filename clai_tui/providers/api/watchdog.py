"""Ends a reply that makes no progress."""

import asyncio
import time
from types import TracebackType
from typing import Self

import anyio

from clai_tui.config.models.provider import ProviderSettings
from clai_tui.providers.api.decoder import Decoder
from clai_tui.providers.base import ProviderError


class Watchdog:
    """Progress only sets `progress_at`, because moving a deadline costs more than decoding a chunk."""

    def __init__(self, settings: ProviderSettings, decoder: Decoder) -> None:
        self.progress_at = time.monotonic()
        self.scope = anyio.CancelScope()
        self._settings = settings
        self._decoder = decoder
        self._stall: ProviderError | None = None

    def __enter__(self) -> Self:
        self.scope.__enter__()
        self._look()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> bool:
        self._timer.cancel()
        cancelled_here = self.scope.__exit__(kind, error, traceback)
        if cancelled_here and self._stall:
            raise self._stall
        return cancelled_here

    def _look(self) -> None:
        stall_timeout = self._settings.stall_timeout
        if self._decoder.characters and not self._decoder.working_unseen:
            setting, allowed = "stall_timeout", stall_timeout
        else:
            setting, allowed = "first_token_timeout", self._settings.first_token_timeout
        left = self.progress_at + allowed - time.monotonic()
        self._timer = asyncio.get_running_loop().call_later(max(min(left, stall_timeout), 0.01), self._look)
        if left <= 0:
            self._stall = ProviderError("stall", f"the model sent nothing for {allowed} ({setting})")
            self.scope.cancel()
