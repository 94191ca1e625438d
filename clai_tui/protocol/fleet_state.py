"""A fleet as its follower knows it, folded from `FollowFleet`."""

from msgspec import Struct, field

from clai_tui.protocol.events import Event, FleetChanged, FleetSnapshot, RequestChanged
from clai_tui.protocol.fleet import Card, Status
from clai_tui.protocol.inbox import Request


def fold_request(pending: dict[str, Request], request: Request) -> None:
    if request.status == "pending":
        pending[request.id] = request
    else:
        pending.pop(request.id, None)


class FleetState(Struct, kw_only=True, eq=False):
    status: Status | None = None
    cards: dict[str, Card] = field(default_factory=dict)
    inbox: dict[str, Request] = field(default_factory=dict)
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
