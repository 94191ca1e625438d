"""Every card and the runtime's status, worked out again only where something changed."""

import os
from collections.abc import AsyncGenerator, Callable, Iterable
from datetime import datetime
from functools import partial

import anyio

from clai_tui.config.live import LiveConfig
from clai_tui.protocol.events import Alerted, DurableEvent, FleetChanged, FleetSnapshot, RequestChanged
from clai_tui.protocol.fleet import Card, Status
from clai_tui.protocol.runs import outermost
from clai_tui.protocol.version import VERSION
from clai_tui.runtime.bus import Bus
from clai_tui.runtime.cards import Cards
from clai_tui.runtime.journal import Journal
from clai_tui.runtime.presence import Presence
from clai_tui.runtime.signal import Signal

_TOPIC = "fleet"
_BATCH_SECONDS = 0.1
_REFRESH_SECONDS = 30
_CARDS_AT_ONCE = 40
_SECONDS_BETWEEN_SLICES = 0.002


class Fleet:
    def __init__(
        self,
        journal: Journal,
        config: LiveConfig,
        bus: Bus,
        cards: Cards,
        last_tick: Callable[[], datetime | None],
        problems: Callable[[], Iterable[str | None]],
    ) -> None:
        self._journal = journal
        self._config = config
        self._bus = bus
        self.presence = Presence(journal)
        self._card_maker = cards
        self._last_tick = last_tick
        self._problems = problems
        self._started_at = journal.clock.now()
        self._day = journal.clock.today()
        self._cards: dict[str, Card] = {}
        self._stale = set(config.known)
        self._unpublished: set[str] = set()
        self._config_revision = 0
        self._changed = Signal()
        journal.listeners.append(self._hear)
        config.listeners.append(self._settings_changed)

    def touch(self, workspace: str | None = None) -> None:
        """Something about this workspace may have changed, or without one about the runtime's status."""
        if workspace:
            self._stale.add(workspace)
        self._changed.fire()

    def cards(self) -> dict[str, Card]:
        self._follow_the_day()
        while self._stale:
            self._renew(self._stale.pop())
        return self._cards

    def status(self) -> Status:
        """Without waiting for every card, which takes a large fleet long after a start."""
        self._follow_the_day()
        home, store = self._config.home(), self._journal.store
        names = self._card_maker.may_need_attention()
        for name in names & self._stale:
            self._stale.remove(name)
            self._renew(name)
        cards = [self._cards[name] for name in names if name in self._cards]
        return Status(
            pid=os.getpid(),
            version=VERSION,
            started_at=self._started_at,
            enabled=home.enabled,
            schedules_paused=home.schedules_paused,
            default_model=home.default_model,
            providers=len(home.providers),
            workspaces=len(self._config.known),
            running=sum(run.status != "waiting" for run in outermost(store.runs.unfinished())),
            waiting=sum(card.waiting for card in cards),
            attention=sum(card.needs_attention for card in cards),
            today=store.spending.total(self._day),
            last_tick_at=self._last_tick(),
            problems=tuple(filter(None, self._problems())),
            config_revision=self._config_revision,
        )

    def follow(self) -> AsyncGenerator[bytes]:
        return self._bus.follow([_TOPIC], self.snapshot)

    async def serve(self) -> None:
        """Real time, not the clock's: this only paces what is sent to screens."""
        while True:
            await self._renew_in_slices()
            if not self._bus.has_subscribers(_TOPIC):
                await self._changed.until(
                    lambda: len(self._stale) >= _CARDS_AT_ONCE or self._bus.has_subscribers(_TOPIC)
                )
                continue
            status, current = self.status(), self.cards()
            names, self._unpublished = self._unpublished, set()
            cards = [current[name] for name in names if name in current]
            removed = [name for name in names if name not in current]
            self._bus.publish(FleetChanged(status=status, cards=cards, removed=removed), [_TOPIC])
            await anyio.sleep(_BATCH_SECONDS)
            with anyio.move_on_after(_REFRESH_SECONDS):
                await self._changed.until(partial(self._differs_from, status))

    def _differs_from(self, sent: Status) -> bool:
        return bool(self._stale or self._unpublished) or sent != self.status()

    def snapshot(self) -> FleetSnapshot:
        store = self._journal.store
        self._changed.fire()
        return FleetSnapshot(
            seq=store.events.last_seq(),
            status=self.status(),
            cards=sorted(self.cards().values(), key=lambda card: card.name),
            inbox=store.requests.pending(),
        )

    def _settings_changed(self, workspace: str | None) -> None:
        if workspace is None:
            self._config_revision += 1
            self._touch_all()
        self.touch(workspace)

    def _follow_the_day(self) -> None:
        if (today := self._journal.clock.today()) != self._day:
            self._day = today
            self._touch_all()

    def _touch_all(self) -> None:
        self._stale.update(self._config.known)
        self._changed.fire()

    async def _renew_in_slices(self) -> None:
        """After a start or a change of config.toml, so that no reader has to make every card at once."""
        for _ in range(len(self._stale) // _CARDS_AT_ONCE):
            for _ in range(min(len(self._stale), _CARDS_AT_ONCE)):
                self._renew(self._stale.pop())
            await anyio.sleep(_SECONDS_BETWEEN_SLICES)

    def _renew(self, name: str) -> None:
        before = self._cards.pop(name, None)
        if workspace := self._config.known.get(name):
            self._cards[name] = self._card_maker.card(workspace)
        if self._cards.get(name) != before:
            self._unpublished.add(name)

    def _hear(self, event: DurableEvent) -> None:
        self.touch(event.workspace)
        if isinstance(event, RequestChanged | Alerted):
            self._bus.publish(event, [_TOPIC])
