"""Picks, of the ranked notes, those worth sending with a prompt."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

from msgspec.structs import replace

from clai_tui.memory.notes import files_written
from clai_tui.memory.ranking import Scored
from clai_tui.memory.records import RUNS, Hit
from clai_tui.memory.shelf import Mask
from clai_tui.protocol.plain_text import one_line

AsHit = Callable[[Scored], Hit | None]
"""None for a note that has changed since it was indexed."""


def pick(ranked: Sequence[Scored], limit: int, as_hit: AsHit, mask: Mask) -> list[Hit]:
    """Among several, the best fact has a place: runs that asked the same match better, but may not know."""
    relevant = [each for each in ranked if each.relevant]
    picked = list(islice(_distinct(relevant, as_hit, mask), limit))
    if len(picked) == limit > 1 and all(hit.path.startswith(RUNS) for hit in picked):
        facts = (each for each in relevant if not each.note.path.startswith(RUNS))
        picked[-1] = next(_distinct(facts, as_hit, mask), picked[-1])
    return picked


def _distinct(ranked: Iterable[Scored], as_hit: AsHit, mask: Mask) -> Iterator[Hit]:
    seen = set()
    for each in ranked:
        if (hit := as_hit(each)) and (excerpt := _with_files(hit, each.note.body, mask)) not in seen:
            seen.add(excerpt)
            yield replace(hit, excerpt=excerpt)


def _with_files(hit: Hit, body: str, mask: Mask) -> str:
    """Whichever passage of a run's note matched, it names the run's files."""
    files = files_written(body) if hit.path.startswith(RUNS) else ()
    if unnamed := [file for file in files if file not in hit.excerpt]:
        return f"{hit.excerpt}\nFiles written: {one_line(mask(', '.join(unnamed)))}"
    return hit.excerpt
