"""The fleet as a client knows it, folded from `FollowFleet`."""

from clai_tui.protocol.events import Event, FleetChanged, FleetSnapshot, RequestChanged
from clai_tui.protocol.fleet import Card, Status
from clai_tui.protocol.hosts import host_of
from clai_tui.protocol.inbox import Request


def fold_request(pending: dict[str, Request], request: Request) -> None:
    if request.status == "pending":
        pending[request.id] = request
    else:
        pending.pop(request.id, None)


class FleetView:
    def __init__(self) -> None:
        self.status: Status | None = None
        self.cards: dict[str, Card] = {}
        self.inbox: dict[str, Request] = {}
        """Oldest first."""

    def apply(self, event: Event) -> None:
        match event:
            case FleetSnapshot():
                self.status = event.status
                self.cards = {card.name: card for card in event.cards}
                self.inbox = {request.id: request for request in event.inbox}
            case FleetChanged():
                self.status = event.status
                for name in event.removed:
                    self.cards.pop(name, None)
                self.cards.update((card.name, card) for card in event.cards)
            case RequestChanged():
                fold_request(self.inbox, event.request)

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
