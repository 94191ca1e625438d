"""Keeps a coding CLI running between the steps of its run, and ends it with the run."""

import shutil
import time
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain

import anyio

from clai_tui.config.agents import Agent
from clai_tui.config.coding_clis import CODING_CLIS
from clai_tui.config.presets import CLI_PRESETS, PRESET_TITLES
from clai_tui.config.variables import REFERENCE
from clai_tui.protocol.events import DurableEvent, RunChanged
from clai_tui.protocol.fleet import Finding
from clai_tui.providers.cli.launcher import FOLDERS, Surroundings
from clai_tui.runtime.active_run import ActiveRun
from clai_tui.runtime.feature import Feature
from clai_tui.runtime.services import Services
from clai_tui.runtime.spawner import Spawner
from clai_tui.runtime.supervisor import Supervisor
from clai_tui.sandbox.protected import moved_logins

_DAY = 24 * 3600
_KEPT_DAYS = 30


class CodingClis(Feature):
    def __init__(self, services: Services, supervisor: Supervisor) -> None:
        self._services = services
        self._active: dict[str, ActiveRun] = {}
        self._spawner = Spawner()
        services.providers.surroundings = Surroundings(
            sandbox=services.sandbox,
            agents_write=self._agents_write,
            agent_of=self._agent_of,
            lookup=services.lookup,
            mask=lambda text: services.masker().mask(text),
            spawn=self._spawner.spawn,
        )
        services.journal.listeners.append(self._hear)
        services.config.listeners.append(self._guard_logins)
        self._guard_logins()

    async def serve(self) -> None:
        async with self._spawner.open():
            while True:
                chats = {active.run.chat for active in self._active.values()}
                await anyio.to_thread.run_sync(self._remove_old_folders, chats)
                await anyio.sleep(_DAY)

    async def diagnose(self) -> Sequence[Finding]:
        kinds = {provider.kind for provider in self._services.config.home().providers.values()}
        return [
            Finding(
                PRESET_TITLES[found.preset],
                "ok",
                f"{found.reason}; to use it: clai provider add {found.preset}",
            )
            for found in await self._services.providers.discover_clis()
            if CLI_PRESETS[found.preset] not in kinds
        ]

    async def before_reply(self, active: ActiveRun) -> None:
        self._active[active.record.id] = active

    def _hear(self, event: DurableEvent) -> None:
        if isinstance(event, RunChanged) and event.run.finished:
            self._active.pop(event.run.id, None)
            self._services.providers.run_ended(event.run.id)

    def _guard_logins(self, workspace: str | None = None) -> None:
        """A provider's `env` may name another folder for its login, as for a second account."""
        services = self._services
        if workspace or not (home := services.config.last_good_home):
            return

        def expanded(value: str) -> str:
            return REFERENCE.sub(lambda found: services.lookup(found[1]) or "", value)

        known = (provider for provider in home.providers.values() if provider.kind in CODING_CLIS)
        variables = ({name: expanded(value) for name, value in each.env.items()} for each in known)
        services.sandbox.policy.logins = dict(chain.from_iterable(map(moved_logins, variables)))

    def _agent_of(self, run: str) -> Agent | None:
        return self._active[run].agent if run in self._active else None

    def _agents_write(self) -> list[str]:
        """By their own grants, and through MCP servers and wrapped programs."""
        config, sandbox = self._services.config, self._services.sandbox
        home = config.home()
        granted = [path for server in home.mcp.values() for path in server.write]
        granted += [path for provider in home.providers.values() for path in provider.write]
        return [
            *map(str, sandbox.agent_writable(config.known.values())),
            *(sandbox.policy.absolute(path, "/") for path in granted),
        ]

    def _remove_old_folders(self, in_use: set[str]) -> None:
        """A chat that is taken up again later is rebuilt from its history."""
        for folder in self._services.sandbox.paths.scratch(f".{FOLDERS}").glob("*/*"):
            with suppress(OSError):
                if folder.name not in in_use and time.time() - folder.stat().st_mtime > _KEPT_DAYS * _DAY:
                    shutil.rmtree(folder)
