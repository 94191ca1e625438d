"""Sandboxes made in advance for agents that are using their shell, which saves most of a step's time."""

from collections.abc import Hashable

import anyio

from clai_tui.sandbox.cell import Cell

_MOST = 8
_KEPT_SECONDS = 60


class Spares:
    def __init__(self) -> None:
        self._cells: dict[Hashable, tuple[object, Cell, float]] = {}

    def has_room(self, owner: Hashable) -> bool:
        return owner not in self._cells and len(self._cells) < _MOST

    def put(self, owner: Hashable, recipe: object, cell: Cell) -> None:
        self._cells[owner] = (recipe, cell, anyio.current_time())

    async def take(self, owner: Hashable, recipe: object) -> Cell | None:
        """Only one made from the very same recipe, so a change of policy or of the disk counts at once."""
        if owner not in self._cells:
            return None
        made_from, cell, _ = self._cells.pop(owner)
        if made_from == recipe and cell.alive:
            return cell
        await cell.aclose()
        return None

    async def serve(self) -> None:
        """Drops those left unused, and all of them when cancelled."""
        try:
            while True:
                await anyio.sleep(_KEPT_SECONDS / 4)
                await self._drop(made_before=anyio.current_time() - _KEPT_SECONDS)
        finally:
            await self._drop(made_before=float("inf"))

    async def _drop(self, made_before: float) -> None:
        old = [owner for owner, (_, _, made_at) in self._cells.items() if made_at < made_before]
        for _, cell, _ in [self._cells.pop(owner) for owner in old]:
            await cell.aclose()
