"""A note as the index keeps it: its date, its family and its overlapping passages."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import chain
from zlib import crc32

from msgspec import Struct

from clai_tui.config.front_matter import FrontMatter, split_front_matter
from clai_tui.memory.dates import stated_time
from clai_tui.memory.records import RUNS
from clai_tui.memory.terms import terms_of
from clai_tui.protocol.plain_text import one_line, storable

PASSAGE = 400
OVERLAP = 200
_LABELS = ("title", "aliases", "tags", "description", "summary")
_DATES = ("date", "created", "date_time", "datetime", "timestamp", "time")
_UP_TO = rf"[^\n]{{0,{OVERLAP}}}"
_PIECE = rf"\S(?:{_UP_TO}(?=\n|$)|{_UP_TO}(?:[.!?](?= )|[。！？])|{_UP_TO}(?= )|{_UP_TO})"


class Passage(Struct, frozen=True):
    start: int
    text: str
    terms: list[str]


class Parsed(Struct, frozen=True):
    title: str
    body: str
    run: str
    schedule: str
    at: float
    floating: bool
    """`at` was written without an offset, and is kept as if in UTC."""
    terms: list[str]
    family: int
    passages: list[Passage]


def parse(path: str, text: str, modified: float) -> Parsed:
    try:
        front = split_front_matter(text)
    except ValueError:
        front = FrontMatter({}, text)

    def field(key: str) -> str:
        return storable(front.text(key))

    body, name = front.body.strip(), path.rpartition("/")[2].rpartition(".")[0]
    labels = " ".join(filter(None, map(field, _LABELS)))
    body = body or labels
    heading = re.match(r"#+ +(.+)", body)
    # Dates and ids in a file's name say nothing of the topic, and a run's name has nothing else.
    named = "" if path.startswith(RUNS) else re.sub(r"\d{4}-\d\d-\d\d|-[0-9a-f]{10}$", " ", name)
    label_terms = terms_of(f"{named} {labels}")
    passages = [
        Passage(start, body[start:end], terms_of(body[start:end]) + label_terms[:32])
        for start, end in windows(body)
    ]
    terms = terms_of(body) + label_terms
    time = _time_of(front, name, body, datetime.fromtimestamp(min(max(modified, 0), 2**33), UTC))
    return Parsed(
        title=one_line(
            field("title") or (heading[1] if heading else _opening(field("type"), body) or name), 120
        ),
        body=body,
        run=field("run"),
        schedule=field("schedule"),
        at=time.replace(tzinfo=time.tzinfo or UTC).timestamp(),
        floating=time.tzinfo is None,
        terms=terms,
        family=_family(terms),
        passages=passages,
    )


def windows(body: str) -> Iterator[tuple[int, int]]:
    """Spans of whole lines or sentences. They overlap, so that an answer stays with its question."""
    held: list[tuple[int, int]] = []
    for piece in re.finditer(_PIECE, body):
        if held and piece.end() - held[0][0] > PASSAGE:
            yield held[0][0], (end := held[-1][1])
            held = [
                span
                for span in held[1:]
                if end - span[0] <= OVERLAP + 1 and piece.end() - span[0] <= 2 * PASSAGE
            ]
        held.append(piece.span())
    if held:
        yield held[0][0], held[-1][1]


def wording(terms: list[str]) -> set[str]:
    """What stays the same between two runs of a schedule: the terms without numbers and ids."""
    return set(filter(str.isalpha, terms))


def _opening(kind: str, body: str) -> str:
    """clai names its own notes by slugs and ids, so a fact's first line, or a run's request, is the title."""
    return body.removeprefix("**Asked:**\n").partition("\n")[0] if kind in ("fact", "run") else ""


def _family(terms: list[str]) -> int:
    """A MinHash: notes in nearly the same words mostly share it, and others almost never."""
    return crc32(repr(sorted(crc32(term.encode()) for term in wording(terms))[:5]).encode())


def _time_of(front: FrontMatter, name: str, body: str, modified: datetime) -> datetime:
    """A date in the opening lines counts only as a heading or a dateline, and not if it was still to come."""
    opening = [line for line in body[:400].split("\n") if line.strip()][:3]
    datelines = [line for line in opening if re.match(r"(?i)\W*(\d|date|created)|.{,90}[^.!?\s]\s*$", line)]
    stated = filter(None, map(stated_time, [*map(front.text, _DATES), name]))
    past = (time for time in map(stated_time, datelines) if time and (time.date() - modified.date()).days < 2)
    return next(chain(stated, past), modified)
