"""Clears away a fork or an import that a crash cut short."""

from clai_tui.config.workspaces import ARRIVING
from clai_tui.runtime.feature import Feature
from clai_tui.runtime.moving.staging import Staging
from clai_tui.runtime.services import Services
from clai_tui.runtime.supervisor import Supervisor


class Moving(Feature):
    def __init__(self, services: Services, supervisor: Supervisor) -> None:
        config = services.config
        names = [left.name.removeprefix(ARRIVING) for left in config.paths.workspaces.glob(f"{ARRIVING}*")]
        self._abandoned = [Staging(config, services.journal, name) for name in names]

    async def serve(self) -> None:
        while self._abandoned:
            await self._abandoned[-1].clear()
            self._abandoned.pop()
