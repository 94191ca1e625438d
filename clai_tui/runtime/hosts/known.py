"""What a host last said of its fleet. It is kept on disk, to be shown while the host is out of reach."""

from contextlib import suppress
from datetime import datetime
from pathlib import Path

import msgspec
from msgspec import Struct, field

from clai_tui.config.disk import replace_file
from clai_tui.protocol.events import Event, FleetChanged, FleetSnapshot, RequestChanged
from clai_tui.protocol.fleet import Card, Status
from clai_tui.protocol.inbox import Request


class Known(Struct):
    ssh: str
    at: datetime | None = None
    status: Status | None = None
    cards: dict[str, Card] = field(default_factory=dict)
    inbox: dict[str, Request] = field(default_factory=dict)

    @classmethod
    def load(cls, file: Path, ssh: str) -> Known:
        with suppress(OSError, ValueError, msgspec.DecodeError):
            if (known := msgspec.json.decode(file.read_bytes(), type=cls)).ssh == ssh:
                return known
        return cls(ssh)

    def save(self, file: Path) -> None:
        with suppress(OSError):  # the host will say it all again
            file.parent.mkdir(exist_ok=True)
            replace_file(file, msgspec.json.encode(self), private=True, durable=False)

    def fold(self, event: Event) -> None:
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
            case RequestChanged(request=request) if request.status == "pending":
                self.inbox[request.id] = request
            case RequestChanged(request=request):
                self.inbox.pop(request.id, None)
