"""The fleet as a client knows it, folded from `FollowFleet`."""

from clai_tui.protocol.fleet import Card
from clai_tui.protocol.fleet_state import FleetState
from clai_tui.protocol.hosts import host_of


class FleetView(FleetState):
    @property
    def has_hosts(self) -> bool:
        return any(map(host_of, self.cards))

    def all_paused(self, beside: str = "") -> bool:
        """Whether this machine's switch holds every schedule of that workspace."""
        return bool(self.status and self.status.schedules_paused and not host_of(beside))

    def ordered(self) -> list[Card]:
        """Those that need attention, then the scheduled, then the starred, then the rest."""
        return sorted(
            self.cards.values(), key=lambda c: (not c.needs_attention, not c.schedules, not c.starred, c.name)
        )
