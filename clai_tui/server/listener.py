"""The TCP listener, which follows `[api]` in config.toml."""

import logging
import os
import socket
from collections.abc import Callable, Sequence
from functools import partial
from ipaddress import ip_address

import anyio
from starlette.types import ASGIApp

from clai_tui.protocol.fleet import Finding
from clai_tui.runtime.feature import Feature
from clai_tui.runtime.services import Services
from clai_tui.runtime.signal import Signal
from clai_tui.server.connections import LimitedConnection
from clai_tui.server.http_server import serve_http

_RETRY_SECONDS = 2
_DEAD_PEER_MILLISECONDS = 300_000
_Address = tuple[str, int]
log = logging.getLogger(__name__)


class Listener(Feature):
    build_app: Callable[[], ASGIApp]

    def __init__(self, services: Services) -> None:
        self._services = services
        self.url: str | None = None
        self.beyond_loopback = False
        self._tried: _Address | None = None
        self._changed = Signal()

    async def serve(self) -> None:
        while True:
            address = self._wanted()
            async with anyio.create_task_group() as serving:
                if listener := self._open(address):
                    serving.start_soon(serve_http, self.build_app(), listener, LimitedConnection)
                with anyio.move_on_after(_RETRY_SECONDS if self.problem else None):
                    await self._services.config_changed.until(partial(self._has_moved_from, address))
                serving.cancel_scope.cancel()

    async def settled(self) -> None:
        """Return once the address that config.toml names now has been tried."""
        await self._changed.until(lambda: not self._has_moved_from(self._tried))

    async def diagnose(self) -> Sequence[Finding]:
        if not self.beyond_loopback:
            return ()
        detail = f"{self.url} is open to other machines, and tokens cross the network unencrypted."
        return [Finding("API", "warning", detail, "Listen on loopback, behind SSH or a TLS proxy.")]

    def _wanted(self) -> _Address | None:
        return self._services.config.home().api.address

    def _has_moved_from(self, address: _Address | None) -> bool:
        return self._wanted() != address

    def _open(self, address: _Address | None) -> socket.socket | None:
        listener = problem = self.url = None
        self.beyond_loopback = False
        if address:
            try:
                listener = _bind(address)
            except OSError as error:
                cause = os.strerror(error.errno) if error.errno else error
                problem = f"The API cannot listen on {_written(*address)}: {cause}. It keeps trying."
            else:
                self.url = f"http://{_written(address[0], listener.getsockname()[1])}"
                self.beyond_loopback = not ip_address(address[0]).is_loopback
                log.info("Listening on %s", self.url)
        if problem != self.problem:
            self.problem = problem
            self._services.changed(None)
        self._tried = address
        self._changed.fire()
        return listener


def _bind(address: _Address) -> socket.socket:
    listener = socket.create_server(address, family=socket.AF_INET6 if ":" in address[0] else socket.AF_INET)
    # A peer that vanished, or stopped reading, must not hold a connection for weeks.
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    if hasattr(socket, "TCP_USER_TIMEOUT"):
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, _DEAD_PEER_MILLISECONDS)
    return listener


def _written(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
