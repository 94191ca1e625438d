"""Since you left: counted from a person's last key, since a terminal can stay attached to nobody."""

from collections import Counter

from msgspec.structs import astuple

from clai_tui.protocol.events import DurableEvent, RunChanged
from clai_tui.protocol.overview import AWAY_SECONDS, Absence, Happening
from clai_tui.protocol.plain_text import one_line
from clai_tui.protocol.runs import Outcome, Run, Usage
from clai_tui.runtime.cards import headline_of
from clai_tui.runtime.journal import Journal
from clai_tui.store.absences import Absences

_GRAVEST_FIRST: tuple[Outcome, ...] = (
    *("alert", "failed", "blocked", "warnings"),
    *("missed", "cancelled", "ok", "quiet"),
)
_MOST_HAPPENINGS = 200


class Presence:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._absences = Absences(journal.store.db, Run)
        journal.reactors.append(self._count)

    def mark(self, returned: bool) -> None:
        clock = self._journal.clock
        with self._journal.transaction():
            spent = self._journal.store.spending.total(clock.today())
            self._absences.restart(clock.now(), spent, keep=returned or self._is_long(ongoing=True))

    def absence(self, previous: bool) -> Absence:
        ongoing, store = not previous, self._journal.store
        since, before = self._absences.start(ongoing)
        until_now = store.spending.total_since(since.astimezone().date())
        counts = sorted(self._absences.counts(ongoing), key=lambda row: _GRAVEST_FIRST.index(row[1]))
        outcomes: Counter[Outcome] = Counter()
        happenings: list[Happening] = []
        for workspace, outcome, runs, last in counts:
            outcomes[outcome] += runs
            if outcome != "quiet" and len(happenings) < _MOST_HAPPENINGS and (run := store.runs.find(last)):
                at, summary = run.finished_at or run.created_at, one_line(headline_of(run), 400)
                happenings.append(
                    Happening(workspace=workspace, outcome=outcome, runs=runs, at=at, summary=summary)
                )
        return Absence(
            since=since,
            long=self._is_long(ongoing),
            outcomes=dict(outcomes),
            happenings=happenings,
            waiting=len(store.requests.pending()),
            spent=Usage(*(max(a - b, 0) for a, b in zip(astuple(until_now), astuple(before), strict=True))),
        )

    def _is_long(self, ongoing: bool) -> bool:
        return (self._journal.clock.now() - self._absences.start(ongoing)[0]).total_seconds() > AWAY_SECONDS

    def _count(self, event: DurableEvent) -> None:
        if isinstance(event, RunChanged):
            run = event.run
            if run.outcome in _GRAVEST_FIRST and not (run.parent or run.joined):
                self._absences.count(run)
