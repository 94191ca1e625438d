"""What is asked of an index. These block, and pass over an index that is damaged."""

from collections import Counter
from datetime import UTC, datetime

from clai_tui.memory import candidates
from clai_tui.memory.ranking import Question, Scored, Similar, excerpt, rank
from clai_tui.memory.records import Excluded, Hit, Listed, Page
from clai_tui.memory.shelf import Mask, Shelf

_MARGIN = 5000


def ranked(
    shelves: dict[str, Shelf],
    question: Question,
    similar: dict[str, Similar],
    limit: int,
    left_out: dict[str, Excluded],
) -> list[Scored]:
    counts, zone = candidates.Counts([0] * 4, Counter(), Counter()), question.now.tzinfo or UTC
    notes: list[candidates.Candidate] = []
    for name, shelf in shelves.items():
        excluded = left_out[name]
        with shelf.noting_damage(), shelf.reading() as db:
            lanes = candidates.count_terms(db, [*question.weights, *question.date_terms], counts)
            passages = candidates.by_words(db, lanes, limit, excluded) + [
                row[0] for row in similar.get(name, ())
            ]
            if question.period:
                passages += candidates.by_time(db, question.period, zone, limit, excluded)
            notes += candidates.load(db, name, passages, zone, excluded)
    return rank(question, notes, counts, similar)


def hit(scored: Scored, mask: Mask) -> Hit:
    """Masked again, for secrets that have become known since the note was indexed."""
    note = scored.note
    start = max(0, scored.start - _MARGIN)
    text = excerpt(mask(note.body[start : scored.start + _MARGIN]), scored.start - start)
    score = round(scored.score, 4)
    return Hit(note.workspace, note.path, score, text, note.date, scored.relevant, mask(note.title))


def page(shelf: Shelf, offset: int, limit: int, now: datetime, mask: Mask) -> Page:
    notes = []
    with shelf.noting_damage(), shelf.reading() as db:
        rows = db.execute(
            "SELECT path, title, at, floating, (SELECT substr(body, 1, 5000) FROM texts WHERE note = id)"
            " FROM notes ORDER BY at DESC LIMIT ? OFFSET ?",
            (limit, offset),
        )
        for path, title, at, floating, body in rows:
            notes.append(
                Listed(
                    path,
                    mask(title),
                    candidates.local_time(at, floating, now.tzinfo or UTC),
                    excerpt(mask(body)),
                )
            )
    return Page(notes, shelf.notes)


def unembedded(shelf: Shelf) -> int:
    with shelf.noting_damage(), shelf.reading() as db:
        return int(db.execute("SELECT count(*) FROM unembedded").fetchone()[0])
    return 0


def backlog(shelf: Shelf, space: str) -> tuple[bool, bool]:
    """Whether it has vectors of this space, and whether it lacks some."""
    with shelf.noting_damage(), shelf.reading() as db:
        same, some, lacking = db.execute(
            "SELECT space = ?, EXISTS (SELECT 1 FROM vectors), EXISTS (SELECT 1 FROM unembedded) FROM totals",
            (space,),
        ).fetchone()
        return same and some, lacking or (some and not same)
    return False, False
