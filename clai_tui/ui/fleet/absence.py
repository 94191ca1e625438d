"""Since you left: a line under the header. It takes no key, and tells the runtime when a person acts."""

import asyncio
import time
from contextlib import suppress
from functools import partial

from rich.text import Text
from textual.widgets import Static

from clai_tui.protocol.errors import ClaiError
from clai_tui.protocol.overview import AWAY_SECONDS, Absence, GetAbsence, MarkPresent
from clai_tui.protocol.plain_text import count
from clai_tui.ui.actions import key_for
from clai_tui.ui.link import Link
from clai_tui.ui.look import MARKS
from clai_tui.ui.wording import spend

_SECONDS_BETWEEN_MARKS = 5
_SECONDS_BETWEEN_LOOKS = 20
_READING_SECONDS = 60


def summary(absence: Absence) -> Text:
    runs = sum(absence.outcomes.values())
    parts = [Text(count(runs, "run") if runs else "No run ended")]
    parts += [
        Text(f"{MARKS[name].symbol} {n:,} {name}", MARKS[name].role) for name, n in absence.outcomes.items()
    ]
    if absence.waiting:
        parts.append(Text(f"{MARKS['waiting'].symbol} {absence.waiting} waiting", MARKS["waiting"].role))
    if absence.spent.tokens or absence.spent.cost_usd:
        parts.append(Text(f"{spend(absence.spent)} spent"))
    return Text("  ").join(parts)


class AbsenceLine(Static):
    ALLOW_SELECT = False
    DEFAULT_CSS = "AbsenceLine { display: none; padding: 0 1; background: $panel; }"

    def __init__(self, link: Link) -> None:
        super().__init__()
        self._link = link
        self._shown: Absence | None = None
        self._acted_at: float | None = None
        self._looked_at: float | None = None
        self._in_order = asyncio.Lock()
        self._last_mark: asyncio.Task[None] | None = None

    def on_mount(self) -> None:
        self._link.on_act = self._acted
        self._link.changed.subscribe(self, self._look_if_due)
        self._link.restyled.subscribe(self, self._draw)
        self._look_if_due(None)

    async def on_click(self) -> None:
        await self.app.run_action("since_you_left", self.screen.query_one("FleetGrid"))

    async def put_away(self) -> None:
        """Returns once the runtime knows of the key that asked for it."""
        if self._last_mark:
            await self._last_mark
        self._show(None)

    @property
    def _away(self) -> bool:
        return self._acted_at is None or time.monotonic() - self._acted_at > AWAY_SECONDS

    def _look_if_due(self, _: None) -> None:
        """Also while nobody types, so that a terminal that is attached again shows it before any key."""
        first, now = self._looked_at is None, time.monotonic()
        if first or (self._away and now - (self._looked_at or 0) > _SECONDS_BETWEEN_LOOKS):
            self._looked_at = now
            self._link.attempt(partial(self._look, first), self)

    async def _look(self, first: bool) -> None:
        with suppress(ClaiError):  # the header says that the runtime is gone
            async with self._in_order:
                absence = await self._link.call(GetAbsence())
            was_away = first or absence.long or (self._shown and self._shown.since == absence.since)
            self._show(absence if was_away and (absence.outcomes or absence.spent.tokens) else None)

    def _acted(self) -> None:
        now, returned = time.monotonic(), self._away
        if returned or now - (self._acted_at or 0) > _SECONDS_BETWEEN_MARKS:
            self._acted_at = now
            self._last_mark = asyncio.create_task(self._mark(returned))
        if returned:
            self.set_timer(_READING_SECONDS, partial(self._show, None))

    async def _mark(self, returned: bool) -> None:
        with suppress(ClaiError):  # a key must not fail for it
            async with self._in_order:
                await self._link.call(MarkPresent(returned))

    def _show(self, absence: Absence | None) -> None:
        if absence != self._shown:
            self._shown, self.display = absence, absence is not None
            self._draw(None)

    def _draw(self, _: None) -> None:
        if absence := self._shown:
            since = f"Since you left ({self._link.clock.when(absence.since)})  ", "bold"
            key = f"  {key_for('Fleet', 'since_you_left')}", "key"
            self.update(Text.assemble(since, summary(absence), key, (" details", "muted")))
