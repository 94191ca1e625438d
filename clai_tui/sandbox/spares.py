"""The nurseries of agents that are using their shell, kept between commands."""

from collections.abc import Hashable

import anyio

from clai_tui.sandbox.bubblewrap import Recipe
from clai_tui.sandbox.nursery import Nursery

_MOST = 16
_KEPT_SECONDS = 60
"""From its making: a disk that the host mounts later may not appear in it."""


class Spares:
    def __init__(self) -> None:
        self._nurseries: dict[Hashable, Nursery] = {}

    def has_room(self, owner: Hashable) -> bool:
        return owner not in self._nurseries and len(self._nurseries) < _MOST

    def put(self, owner: Hashable, nursery: Nursery) -> None:
        self._nurseries[owner] = nursery

    async def take(self, owner: Hashable, recipe: Recipe) -> Nursery | None:
        """Only one made from the very same recipe, so a change of policy or of the disk counts at once."""
        if not (nursery := self._nurseries.pop(owner, None)):
            return None
        is_young = nursery.made_at > anyio.current_time() - _KEPT_SECONDS
        if is_young and nursery.recipe == recipe and nursery.is_intact:
            return nursery
        await nursery.aclose()
        return None

    async def serve(self) -> None:
        """Drops the old ones, and all of them when cancelled."""
        try:
            while True:
                await anyio.sleep(_KEPT_SECONDS / 4)
                await self._drop(made_before=anyio.current_time() - _KEPT_SECONDS)
        finally:
            await self._drop(made_before=float("inf"))

    async def _drop(self, made_before: float) -> None:
        old = [owner for owner, nursery in self._nurseries.items() if nursery.made_at < made_before]
        for nursery in [self._nurseries.pop(owner) for owner in old]:
            await nursery.aclose()
