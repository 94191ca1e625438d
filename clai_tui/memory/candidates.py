"""The few notes of an index that are worth scoring, found in a time that does not grow with it."""

import json
import sqlite3
from collections import Counter
from collections.abc import Iterable
from datetime import UTC, datetime, time, timedelta, tzinfo

from msgspec import Struct

from clai_tui.memory.database import LANES
from clai_tui.memory.dates import Period
from clai_tui.memory.records import Excluded

_MOST_POSTINGS = 4000
_MOST_PASSAGES = 300
_NOTES = 30
_OF_A_FAMILY = 3
_AMONG = "IN (SELECT value FROM json_each(?))"


class Counts(Struct):
    """Summed over the indexes of a pool, so that their scores compare."""

    totals: list[int]
    """Notes, their terms, passages, their terms."""
    notes: Counter[str]
    passages: Counter[str]


class Candidate(Struct):
    workspace: str
    id: int
    path: str
    stamp: int
    lane: int
    family: int
    date: datetime
    title: str
    terms: str
    body: str
    embedded: bool
    passages: dict[int, tuple[int, str]]
    """Where each starts, and its terms."""


def count_terms(db: sqlite3.Connection, terms: Iterable[str], counts: Counts) -> list[dict[str, int]]:
    """Adds to `counts`, and returns how many passages of each lane hold each term."""
    totals = db.execute("SELECT notes, note_terms, passages, passage_terms FROM totals").fetchone()
    counts.totals = [a + b for a, b in zip(counts.totals, totals, strict=True)]
    rows = db.execute(f"SELECT * FROM counts WHERE term {_AMONG}", (json.dumps(list(terms)),)).fetchall()
    for term, notes, *lanes in rows:
        counts.notes[term] += notes
        counts.passages[term] += sum(lanes)
    return [{row[0]: row[2 + lane] for row in rows if row[2 + lane]} for lane in range(len(LANES))]


def by_words(
    db: sqlite3.Connection, lanes: list[dict[str, int]], limit: int, excluded: Excluded
) -> list[int]:
    """Passages. FTS5 ranks by the rarer terms; of those with all the common ones, the latest are taken."""
    found: list[int] = []
    for table, holding in zip(LANES, lanes, strict=True):
        rare, common, postings = list[str](), list[str](), 0
        for term in sorted(holding, key=holding.__getitem__):
            postings += holding[term]
            (rare if postings <= _MOST_POSTINGS else common).append(f'"{term}"')
        select = f"SELECT rowid FROM {table} WHERE {table} MATCH ? ORDER BY"
        if rare:
            rows = db.execute(f"{select} bm25({table}) LIMIT 1000", (" OR ".join(rare),))
            found += _varied(db, [row[0] for row in rows], limit, excluded)
        for size in dict.fromkeys((min(len(common), 4), min(len(common), 2), 1)) if common else ():
            rows = db.execute(f"{select} rowid DESC LIMIT 200", (" AND ".join(common[:size]),))
            if latest := _varied(db, [row[0] for row in rows], limit, excluded):
                found += latest
                break
    return found


def by_time(
    db: sqlite3.Connection, period: Period, zone: tzinfo, limit: int, excluded: Excluded
) -> list[int]:
    """The first passage of notes from that period."""
    start = datetime.combine(period.first, time(), zone)
    end = datetime.combine(period.last + timedelta(1), time(), zone)
    found: list[int] = []
    for lane in range(len(LANES)):
        rows = db.execute(
            "SELECT (SELECT min(id) FROM passages WHERE note = notes.id) FROM notes"
            " WHERE at BETWEEN :start - 86400 AND :end + 86400 AND lane = :lane"
            " AND at - floating * :offset BETWEEN :start AND :end - 0.001 ORDER BY at DESC LIMIT 600",
            {
                "start": start.timestamp(),
                "end": end.timestamp(),
                "lane": lane,
                "offset": (start.utcoffset() or timedelta()).total_seconds(),
            },
        )
        found += _varied(db, [row[0] for row in rows], limit, excluded)
    return found


def load(
    db: sqlite3.Connection, workspace: str, passages: list[int], zone: tzinfo, excluded: Excluded
) -> list[Candidate]:
    by_note: dict[int, dict[int, tuple[int, str]]] = {}
    rows = db.execute(
        f"SELECT note, id, start, terms FROM passages WHERE id {_AMONG}", (json.dumps(passages),)
    )
    for note, passage, start, terms in rows:
        by_note.setdefault(note, {})[passage] = start, terms
    rows = db.execute(
        "SELECT id, path, run, schedule, stamp, lane, family, at, floating, title, terms, body,"
        " EXISTS (SELECT 1 FROM passages p JOIN vectors ON passage = p.id WHERE p.note = n.id)"
        f" FROM notes n JOIN texts ON note = id WHERE id {_AMONG}",
        (json.dumps(list(by_note)),),
    )
    return [
        Candidate(
            workspace,
            note,
            path,
            stamp,
            lane,
            family,
            local_time(at, floating, zone),
            title,
            terms,
            body,
            embedded,
            by_note[note],
        )
        for note, path, run, schedule, stamp, lane, family, at, floating, title, terms, body, embedded in rows
        if not excluded.covers(path, run, schedule)
    ]


def local_time(at: float, floating: bool, zone: tzinfo) -> datetime:
    return (
        datetime.fromtimestamp(at, UTC).replace(tzinfo=zone) if floating else datetime.fromtimestamp(at, zone)
    )


def _varied(db: sqlite3.Connection, passages: list[int], limit: int, excluded: Excluded) -> list[int]:
    """Those of the first notes, with few notes from any one family."""
    rows = db.execute(
        "SELECT p.id, note, family, n.path, run, schedule FROM json_each(?) j"
        " CROSS JOIN passages p ON p.id = j.value CROSS JOIN notes n ON n.id = note ORDER BY j.key",
        (json.dumps(passages),),
    )
    kept: list[int] = []
    notes: Counter[int] = Counter()
    families: Counter[int] = Counter()
    for passage, note, family, path, run, schedule in rows:
        if note not in notes:
            if len(notes) >= _NOTES + limit or families[family] >= max(_OF_A_FAMILY, limit):
                continue
            if excluded.covers(path, run, schedule):
                continue
            families[family] += 1
        notes[note] += 1
        if notes[note] == 1 or len(kept) < _MOST_PASSAGES:
            kept.append(passage)
    return kept
