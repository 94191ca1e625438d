"""Picks, of the notes that match a prompt, those worth sending with it. Blocks."""

from collections.abc import Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass

from msgspec.structs import replace

from clai_tui.config.front_matter import FrontMatter, split_front_matter
from clai_tui.config.masking import Masker
from clai_tui.memory.notes import without_secrets
from clai_tui.memory.notes_for_models import source_of
from clai_tui.memory.records import RUNS, Hit
from clai_tui.memory.vault import Vault
from clai_tui.protocol.errors import ClaiError
from clai_tui.protocol.plain_text import one_line

_SHORT_NOTE = 600


@dataclass(frozen=True)
class Sifter:
    workspace: str
    vaults: Mapping[str, Vault]
    told: Set[str]
    """The sources that the chat was given before."""
    runs: Set[str]
    """Those whose steps or results the model can see."""
    schedule: str | None
    """Its own runs always match its prompt. It has its last run's summary, and otherwise starts afresh."""
    masker: Masker

    def pick(self, hits: Sequence[Hit], limit: int) -> list[Hit]:
        picked: dict[str, Hit] = {}
        for hit in hits:
            if len(picked) < limit and source_of(hit, self.workspace) not in self.told:
                with suppress(ClaiError):  # deleted since it was indexed
                    if not self._is_known(hit, note := self._read(hit)):
                        excerpt = without_secrets(_excerpt(hit, note), self.masker)
                        picked.setdefault(excerpt, replace(hit, excerpt=excerpt))
        return list(picked.values())

    def _read(self, hit: Hit) -> FrontMatter:
        text = self.vaults[hit.workspace].read(hit.path)
        try:
            return split_front_matter(text)
        except ValueError:
            return FrontMatter({}, text)

    def _is_known(self, hit: Hit, note: FrontMatter) -> bool:
        own = hit.workspace == self.workspace and hit.path.startswith(RUNS)
        return note.text("run") in self.runs or (own and note.text("schedule") == self.schedule)


def _excerpt(hit: Hit, note: FrontMatter) -> str:
    """A short note goes whole. Whichever passage of a run's note matched, its files are named."""
    if 0 < len(body := note.body.strip()) <= _SHORT_NOTE:
        return body
    files = note.value("files")
    if isinstance(files, list) and (unnamed := [str(file) for file in files if str(file) not in hit.excerpt]):
        return f"{hit.excerpt}\nFiles written: {one_line(', '.join(unnamed))}"
    return hit.excerpt
