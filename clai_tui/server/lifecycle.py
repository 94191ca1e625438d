"""When the runtime stops, and whether a newer one takes over."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import anyio

from clai_tui.config.paths import Paths
from clai_tui.protocol.upgrade import INSTALLER_LOCK
from clai_tui.runtime.runtime import Runtime
from clai_tui.runtime.signal import Signal

_IDLE_POLL_SECONDS = 1
_LAST_CLIENT_GRACE_SECONDS = 2
"""A client's commands are separate connections, with short gaps between them."""


class Lifecycle:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self.stopping = False
        self.successor: str | None = None
        """The Python whose clai takes over."""
        self._clients = 0
        self._last_client_left: float | None = None
        self._draining = anyio.CancelScope()
        self._changed = Signal()
        runtime.config.listeners.append(lambda _: self._changed.fire())

    @contextmanager
    def client(self) -> Iterator[None]:
        self._clients += 1
        try:
            yield
        finally:
            self._clients -= 1
            self._last_client_left = anyio.current_time()
            self._changed.fire()

    def stop(self, *, now: bool = False) -> None:
        self.stopping, self.successor = True, None
        if now:
            self._draining.cancel()
        self._changed.fire()

    def restart_when_idle(self, python: str) -> bool:
        if not self.stopping:
            self.successor = python
            self._changed.fire()
        return self._runtime.idle

    def hand_over(self, python: str) -> None:
        """After the steps under way, however much work is left."""
        if not self.stopping:
            self.stopping, self.successor = True, python
            self._changed.fire()

    async def until_stopped(self) -> None:
        while not self.stopping and not (self.successor and self._runtime.idle):
            wait = _IDLE_POLL_SECONDS if self.successor else float("inf")
            if self._last_client_left and not self._clients and not self._runtime.config.home().background:
                wait = min(wait, self._last_client_left + _LAST_CLIENT_GRACE_SECONDS - anyio.current_time())
                if wait <= 0:
                    self.stop()
            with anyio.move_on_after(wait):
                await self._changed.next()
        self.stopping = True
        with self._draining:
            await self._runtime.drain()


def wait_for_installer(paths: Paths) -> None:
    """Blocks while `clai upgrade` replaces the files that the successor runs from."""
    with suppress(FileNotFoundError), (paths.state / INSTALLER_LOCK).open("rb") as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
