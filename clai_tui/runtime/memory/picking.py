"""Picks, of the notes that are relevant to a prompt, those worth sending with it. Blocks."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import filterfalse, islice

from msgspec.structs import replace

from clai_tui.config.front_matter import split_front_matter
from clai_tui.config.masking import Masker
from clai_tui.memory.notes import without_secrets
from clai_tui.memory.records import RUNS, Hit
from clai_tui.memory.vault import Vault
from clai_tui.protocol.errors import ClaiError
from clai_tui.protocol.plain_text import one_line

_SHORT_NOTE = 600


def pick(hits: Sequence[Hit], limit: int, vaults: Mapping[str, Vault], masker: Masker) -> list[Hit]:
    """Among several, the best fact has a place: runs that asked the same match better, but may not know."""
    picked = list(islice(_distinct(hits, vaults, masker), limit))
    facts = _distinct(filterfalse(_is_of_run, hits), vaults, masker)
    if len(picked) == limit > 1 and all(map(_is_of_run, picked)) and (fact := next(facts, None)):
        picked[-1] = fact
    return picked


def _distinct(hits: Iterable[Hit], vaults: Mapping[str, Vault], masker: Masker) -> Iterator[Hit]:
    seen = set()
    for hit in hits:
        try:
            excerpt = _excerpt(hit, vaults[hit.workspace])
        except (ClaiError, ValueError):
            excerpt = hit.excerpt
        if excerpt not in seen:
            seen.add(excerpt)
            yield replace(hit, excerpt=without_secrets(excerpt, masker))


def _is_of_run(hit: Hit) -> bool:
    return hit.path.startswith(RUNS)


def _excerpt(hit: Hit, vault: Vault) -> str:
    """Whichever passage of a run's note matched, a short note goes whole and a long one names its files."""
    if not _is_of_run(hit):
        return hit.excerpt
    note = split_front_matter(vault.read(hit.path))
    if 0 < len(body := note.body.strip()) <= _SHORT_NOTE:
        return body
    files = note.value("files")
    if isinstance(files, list) and (unnamed := [str(file) for file in files if str(file) not in hit.excerpt]):
        return f"{hit.excerpt}\nFiles written: {one_line(', '.join(unnamed))}"
    return hit.excerpt
