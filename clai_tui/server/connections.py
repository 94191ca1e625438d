"""Limits on TCP connections, such that those without a token cannot crowd out those with one."""

import asyncio
from typing import Any, ClassVar

from uvicorn.protocols.http.h11_impl import H11Protocol

MOST_CONNECTIONS = 256
SECONDS_TO_IDENTIFY = 30
IDENTIFIED = "identified"
"""In a request's state: call it once the request has shown a token."""
TOKEN = "token"
"""In a request's state: the caller's."""


class LimitedConnection(H11Protocol):
    _waiting: ClassVar[dict[LimitedConnection, asyncio.TimerHandle]] = {}
    """Those on which no request with a token is under way, oldest first."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._known = False
        self.app_state = {IDENTIFIED: self._identified}

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._wait()
        if len(self.connections) > MOST_CONNECTIONS:
            next(iter(self._waiting))._drop()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_waiting()
        super().connection_lost(exc)

    def on_response_complete(self) -> None:
        self._wait()
        super().on_response_complete()

    def _identified(self) -> None:
        self._known = True
        self._stop_waiting()

    def _wait(self) -> None:
        self._stop_waiting()
        self._waiting[self] = self.loop.call_later(SECONDS_TO_IDENTIFY, self._drop)

    def _stop_waiting(self) -> None:
        if deadline := self._waiting.pop(self, None):
            deadline.cancel()

    def _drop(self) -> None:
        self._stop_waiting()
        if self._known:
            self.transport.close()  # after what is left of its last reply
        else:
            self.transport.abort()
