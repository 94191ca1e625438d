"""Folds old `skipped` records into one for each schedule, reason and day, and forgets old deliveries."""

from collections import Counter
from functools import partial

import anyio
from msgspec.structs import replace

from clai_tui.protocol.runs import Run
from clai_tui.runtime.journal import Journal
from clai_tui.runtime.schedules.webhooks import REMEMBERED_SECONDS
from clai_tui.store.webhooks import Deliveries

_DAY = 86400
_BATCH = 200
_Group = tuple[str, str | None, str | None, float]


async def fold_forever(journal: Journal) -> None:
    since = 0.0
    while True:
        before = journal.clock.now().timestamp() - _DAY
        await fold_skipped(journal, since, before)
        oldest = journal.clock.now().timestamp() - REMEMBERED_SECONDS
        await journal.persist(partial(Deliveries(journal.store.db).forget_handled, oldest))
        since = before - before % _DAY
        await journal.clock.sleep(3600)


async def fold_skipped(journal: Journal, since: float, before: float) -> None:
    kept: dict[_Group, str] = {}
    cursor = (since, 0)
    while rows := journal.store.schedules.skipped_runs(cursor, before, _BATCH):
        folded: dict[str, str] = {}
        for n, run in rows:
            cursor = (_end(run), n)
            into = kept.setdefault((run.workspace, run.schedule, run.error, _end(run) // _DAY), run.id)
            if into != run.id:
                folded[run.id] = into
        await journal.persist(partial(_fold, journal, folded))
        kept = {group: run for group, run in kept.items() if group[-1] == cursor[0] // _DAY}
        await anyio.lowlevel.checkpoint()


def _fold(journal: Journal, folded: dict[str, str]) -> None:
    runs = journal.store.runs
    added: Counter[str] = Counter()
    for old, into in folded.items():
        # Retention may have taken either since they were listed.
        if (run := runs.find(old)) and runs.find(into):
            added[into] += run.count
            runs.delete(old)
    for into, count in added.items():
        run = runs.get(into)
        runs.save(replace(run, count=run.count + count))


def _end(run: Run) -> float:
    return (run.finished_at or run.created_at).timestamp()
