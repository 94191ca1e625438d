"""All that one run changed, put together from the spans in which it or its helpers wrote."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple

from clai_tui.config.masking import Masker
from clai_tui.protocol.changes import PathNote
from clai_tui.protocol.plain_text import exact
from clai_tui.runtime.undo.archive import Archive
from clai_tui.runtime.undo.entries import ABSENT, Change

OPERATOR = "~operator"
"""A writer that sorts after every run."""
_BETWEEN = "something else changed it between two of the run's steps"


class Subject(NamedTuple):
    """A run, or an undo."""

    id: str
    workspace: str
    writers: Collection[str]
    began: float = float("inf")
    going: Collection[str] = ()


@dataclass
class Record:
    changes: list[Change] = field(default_factory=list)
    """In the order of their paths, so a folder comes before what it holds."""
    skipped: list[Change] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    instructions: str = ""
    """The digest of the AGENTS.md that counted before it."""

    def not_covered(self, masker: Masker) -> tuple[PathNote, ...]:
        return tuple(PathNote(shown(change, masker), change.skipped) for change in self.skipped)


def record_of(subject: Subject, archive: Archive) -> Record:
    record, merged = Record(), dict[bytes, Change]()
    for number, span in archive.spans_of(subject.writers).items():
        record.instructions = record.instructions or span.instructions
        if span.problem and (warning := not_recorded(span.problem)) not in record.warnings:
            record.warnings.append(warning)
        others = sorted(set(span.writers).difference(subject.writers))
        overlap = ", ".join("your own edit" if other == OPERATOR else f"run {other}" for other in others)
        for change in archive.changes(number):
            doubt = f"it overlapped with {overlap}" if others else change.doubt
            if first := merged.get(change.path):
                doubt = first.doubt or doubt or (_BETWEEN if first.after != change.before else "")
                change = change._replace(before=first.before, skipped=first.skipped or change.skipped)
            merged[change.path] = change._replace(doubt=doubt)
    for change in sorted(merged.values()):
        if change.skipped:
            record.skipped.append(change._replace(before=ABSENT, after=ABSENT))
        elif change.before != change.after:
            record.changes.append(change)
    if subject.began <= archive.fact("dropped until"):
        record.warnings.append("Changes as old as this run's are no longer kept, so some may be missing.")
    return record


def not_recorded(problem: str) -> str:
    return f"Changes to files were not recorded, so they cannot be undone. {problem}"


def shown(change: Change, masker: Masker) -> str:
    is_folder = (change.after if change.after.mode else change.before).is_folder
    name = masker.mask(change.path.decode(errors="backslashreplace"))
    return exact(name).replace("\n", "\\n") + "/" * is_folder
