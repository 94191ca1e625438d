"""The hidden folder in which a workspace is put together, so that it appears whole or not at all."""

import os
import shutil
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

import anyio

from clai_tui.config.accepted import HeldAgent, Records
from clai_tui.config.disk import replace_file
from clai_tui.config.live import LiveConfig
from clai_tui.config.paths import SETTINGS_FOLDER
from clai_tui.config.workspaces import ARRIVING, check_free
from clai_tui.protocol.errors import Conflict
from clai_tui.runtime.journal import Journal
from clai_tui.store.history import erase_some


class Staging:
    def __init__(self, config: LiveConfig, journal: Journal, name: str) -> None:
        self._config, self._journal, self._name = config, journal, name
        self._root = config.paths.workspaces / (ARRIVING + name)
        self._storing = self._root / "storing"
        self.folder, self.history = self._root / "folder", self._root / "history"
        self.final = Path(os.path.realpath(config.paths.workspaces), name)

    @asynccontextmanager
    async def reserved(self) -> AsyncIterator[None]:
        check_free(self._config.paths, self._name)
        self._root.mkdir(0o700)
        try:
            self.folder.mkdir(0o700)
            self.history.mkdir()
            yield
        finally:
            await self.clear()

    def begin_history(self) -> None:
        """From here on, whatever is stored under its name goes if it never appears."""
        with self._journal.transaction():
            self._journal.store.workspaces.retire(self._name, f"{self._name} (removed)")
        replace_file(self._storing, b"")

    def publish(self, settings: str, *, doubted: bool = False, agents: Sequence[HeldAgent] = ()) -> None:
        paths, records = self._config.paths, Records(self._config.paths)
        if os.path.lexists(self.final):
            raise Conflict(f'A workspace "{self._name}" has appeared meanwhile.')
        self._config.sync([self._name])
        replace_file(self.folder / SETTINGS_FOLDER / paths.workspace_file("").name, settings.encode())
        held = [agent for agent in agents if agent.grants]
        records.save(self._name, self.final, "" if doubted else settings, doubted, True, held)
        try:
            for agent in agents:
                replace_file(paths.agent_file(agent.name), agent.tamed.encode())
            os.rename(self.folder, self.final)
        except OSError:
            records.forget(self._name)
            for agent in agents:
                paths.agent_file(agent.name).unlink(missing_ok=True)
            raise
        self._config.sync([self._name])

    async def clear(self) -> None:
        if self._storing.exists() and self.folder.exists():
            while await self._journal.persist(partial(erase_some, self._journal.store.db, self._name)):
                await anyio.lowlevel.checkpoint()
        await anyio.to_thread.run_sync(partial(shutil.rmtree, self._root, ignore_errors=True))
