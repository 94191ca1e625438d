"""The package registries that this machine's pip, npm, apt and conda use."""

import logging
import os
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from threading import Lock
from urllib.parse import urlsplit

import anyio
from msgspec import Struct

from clai_tui.config.hosts import Endpoint, HostPattern

_FRESH_SECONDS = 300


class Registry(Struct, frozen=True):
    configured: bool
    """Named in the machine's configuration, so it may be a mirror on a private network."""


class Registries:
    def __init__(
        self,
        agent_writable: Callable[[], Iterable[Path]],
        environment: Mapping[str, str] = os.environ,
        system: Path = Path("/"),
    ) -> None:
        """Files under `agent_writable` are never read or run, or an agent could allow itself a host."""
        self.agent_writable = agent_writable
        self._environment = environment
        self._system = system
        self._known: dict[HostPattern, Registry] = {}
        self._fresh_until = float("-inf")
        self._learning = Lock()

    async def find(self, target: Endpoint) -> Registry | None:
        if time.monotonic() > self._fresh_until:
            await anyio.to_thread.run_sync(self._refresh, list(self.agent_writable()), abandon_on_cancel=True)
        return self._known.get(HostPattern.narrowest_for(target))

    def _refresh(self, writable: list[Path]) -> None:
        with self._learning:
            if time.monotonic() > self._fresh_until:
                self._known = self._learn({Path(os.path.realpath(path)) for path in writable})
                self._fresh_until = time.monotonic() + _FRESH_SECONDS

    def _learn(self, writable: set[Path]) -> dict[HostPattern, Registry]:
        from clai_tui.config.variables import REGISTRY_URLS
        from clai_tui.sandbox.network.registry_sources import sources, urls_in

        known: dict[HostPattern, Registry] = {}

        def add(texts: Iterable[str], configured: bool) -> None:
            for url in urls_in(texts):
                with suppress(ValueError):
                    target = Endpoint.parse(urlsplit(url).netloc.rpartition("@")[2], 443)
                    known[HostPattern.narrowest_for(target)] = Registry(configured)

        for source in sources(self._environment, self._system):
            try:
                if source.path.is_absolute() and source.path.is_file() and not _within(source.path, writable):
                    add(source.read(source.path), source.configured)
            except Exception as error:  # another tool's file, in any state; its text may hold a password
                logging.getLogger(__name__).warning("Cannot read %s: %s", source.path, type(error).__name__)
        add((self._environment.get(name, "") for name in REGISTRY_URLS), configured=True)
        return known


def _within(path: Path, folders: set[Path]) -> bool:
    """Whether the file, or any folder or link on the way to it, is in one of `folders`."""
    for step in (path, *path.parents):
        if step.resolve() in folders or step.parent.resolve() / step.name in folders:
            return True
        if step.is_symlink() and _within(step.parent / step.readlink(), folders):
            return True
    return False


@cache
def machine_registries() -> Registries:
    """Shared by every guard. The runtime sets its `agent_writable`; until then no file is trusted."""
    return Registries(lambda: [Path("/")])
