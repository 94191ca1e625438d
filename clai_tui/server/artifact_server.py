"""Gives each artifact that is opened in a browser a loopback port, for a while."""

import socket
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from posixpath import basename
from urllib.parse import quote

import anyio

from clai_tui.protocol.artifacts import ServedFile
from clai_tui.protocol.errors import Unavailable
from clai_tui.runtime.artifacts.site import Site
from clai_tui.runtime.feature import Feature
from clai_tui.runtime.signal import Signal
from clai_tui.server.artifact_pages import ArtifactPages
from clai_tui.server.connections import LimitedConnection
from clai_tui.server.http_server import serve_http

SECONDS_SERVED = 3600
MOST_SERVED = 16


@dataclass
class _Served:
    pages: ArtifactPages
    listener: socket.socket
    scope: anyio.CancelScope = field(default_factory=anyio.CancelScope)


class ArtifactServer(Feature):
    def __init__(self) -> None:
        self._served: dict[tuple[str, str, bool], _Served] = {}
        self._starting: list[_Served] = []
        self._asked = Signal()

    def open(self, workspace: str, site: Site, online: bool) -> ServedFile:
        """Opening it again prolongs the same URL, so that a tunnel keeps working."""
        key = (workspace, site.page, online)
        served = self._served.pop(key, None)
        if served is None or served.scope.cancel_called:
            try:
                served = _Served(ArtifactPages(site, online), socket.create_server(("127.0.0.1", 0)))
            except OSError as error:
                raise Unavailable(f"Cannot listen on 127.0.0.1: {error.strerror}.") from None
            self._starting.append(served)
            self._asked.fire()
        self._served[key] = served
        if len(self._served) > MOST_SERVED:
            self._served.pop(next(iter(self._served))).scope.cancel()
        served.scope.deadline = anyio.current_time() + SECONDS_SERVED
        port = served.listener.getsockname()[1]
        return ServedFile(
            f"http://127.0.0.1:{port}/{served.pages.token}/{quote(basename(site.page))}",
            port,
            datetime.now(UTC) + timedelta(seconds=SECONDS_SERVED),
            site.top if site.whole_folder else None,
        )

    def close(self, workspace: str, page: str | None = None) -> int:
        keys = [key for key in self._served if key[0] == workspace and page in (None, key[1])]
        for key in keys:
            self._served.pop(key).scope.cancel()
        return len(keys)

    async def serve(self) -> None:
        async with anyio.create_task_group() as serving:
            while True:
                await self._asked.until(lambda: self._starting)
                serving.start_soon(self._serve_one, self._starting.pop())

    async def _serve_one(self, served: _Served) -> None:
        try:
            with served.scope:
                await serve_http(served.pages, served.listener, LimitedConnection)
        finally:
            served.listener.close()
            self._served = {key: other for key, other in self._served.items() if other is not served}
