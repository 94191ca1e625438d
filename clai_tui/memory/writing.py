"""Putting notes into an index and taking them out."""

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterable

from clai_tui.memory.database import LANES
from clai_tui.memory.passages import Parsed
from clai_tui.memory.records import RUNS

_LARGE_FAMILY = 20


def store(db: sqlite3.Connection, changes: Iterable[tuple[str, int | None, Parsed | None]]) -> None:
    """Each change is a path, its stamp, and its note or None if it is gone."""
    tally = _Tally()
    for path, stamp, note in changes:
        vectors = _remove(db, path, tally)
        if note:
            _add(db, path, stamp, note, vectors, tally)
    tally.save(db)


class _Tally:
    """The counts that BM25 needs. FTS5 would walk each term's whole list to tell them."""

    def __init__(self) -> None:
        self.terms: defaultdict[str, list[int]] = defaultdict(lambda: [0] * (1 + len(LANES)))
        self.totals: Counter[str] = Counter()

    def count(self, sign: int, lane: int, terms: list[str], passages: list[list[str]]) -> None:
        for term in set(terms):
            self.terms[term][0] += sign
        for passage in passages:
            for term in set(passage):
                self.terms[term][1 + lane] += sign
        self.totals.update(
            notes=sign,
            note_terms=sign * len(terms),
            passages=sign * len(passages),
            passage_terms=sign * sum(map(len, passages)),
            removals=int(sign < 0),
        )

    def save(self, db: sqlite3.Connection) -> None:
        db.executemany(
            "INSERT INTO counts VALUES (?, ?, ?, ?, ?)"
            " ON CONFLICT (term) DO UPDATE SET notes = notes + excluded.notes,"
            " lasting = lasting + excluded.lasting, runs = runs + excluded.runs,"
            " routine = routine + excluded.routine",
            [(term, *counts) for term, counts in self.terms.items()],
        )
        db.executemany(
            "DELETE FROM counts WHERE term = ? AND notes + lasting + runs + routine = 0",
            [(term,) for term, counts in self.terms.items() if min(counts) < 0],
        )
        for column, change in self.totals.items():
            db.execute(f"UPDATE totals SET {column} = {column} + ?", (change,))


def _remove(db: sqlite3.Connection, path: str, tally: _Tally) -> dict[str, bytes]:
    """Returns its vectors by text, so that an edit embeds only the passages it changed."""
    row = db.execute(
        "SELECT id, lane, terms FROM notes JOIN texts ON note = id WHERE path = ?", (path,)
    ).fetchone()
    if not row:
        return {}
    note, lane, terms = row
    passages = db.execute(
        "SELECT p.id, terms, text, vector FROM passages p LEFT JOIN vectors ON passage = p.id WHERE note = ?",
        (note,),
    ).fetchall()
    db.executemany(
        f"INSERT INTO {LANES[lane]} ({LANES[lane]}, rowid, terms) VALUES ('delete', ?, ?)",
        [passage[:2] for passage in passages],
    )
    db.execute("DELETE FROM notes WHERE id = ?", (note,))
    tally.count(-1, lane, terms.split(), [passage[1].split() for passage in passages])
    return {text: vector for _, _, text, vector in passages if vector}


def _add(
    db: sqlite3.Connection,
    path: str,
    stamp: int | None,
    note: Parsed,
    vectors: dict[str, bytes],
    tally: _Tally,
) -> None:
    lane = _lane(db, path, note)
    number = db.execute(
        "INSERT INTO notes VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (path, stamp, lane, note.family, note.at, note.floating, note.run, note.schedule, note.title),
    ).lastrowid
    db.execute("INSERT INTO texts VALUES (?, ?, ?)", (number, _joined(note.terms), note.body))
    for passage in note.passages:
        terms = _joined(passage.terms)
        row = db.execute(
            "INSERT INTO passages VALUES (NULL, ?, ?, ?, ?)", (number, passage.start, terms, passage.text)
        ).lastrowid
        db.execute(f"INSERT INTO {LANES[lane]} (rowid, terms) VALUES (?, ?)", (row, terms))
        if vector := vectors.get(passage.text):
            db.execute("INSERT INTO vectors VALUES (NULL, ?, ?)", (row, vector))
        else:
            db.execute("INSERT INTO unembedded VALUES (?)", (row,))
    tally.count(1, lane, note.terms, [passage.terms for passage in note.passages])


def _lane(db: sqlite3.Connection, path: str, note: Parsed) -> int:
    """Routine notes are those of schedules, and any that repeat many others."""
    many = db.execute("SELECT 1 FROM notes WHERE family = ? LIMIT 1 OFFSET ?", (note.family, _LARGE_FAMILY))
    if many.fetchall() or (note.schedule and path.startswith(RUNS)):
        return LANES.index("routine")
    return LANES.index("runs" if path.startswith(RUNS) else "lasting")


def _joined(terms: list[str]) -> str:
    """Each term between spaces of its own, so that `str.count` can count it."""
    return f" {'  '.join(terms)} "
