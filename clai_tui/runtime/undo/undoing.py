"""One undo, from the record to the report."""

from clai_tui.config.masking import Masker
from clai_tui.protocol.changes import PathNote, Undone
from clai_tui.runtime.undo.archive import Archive, Span
from clai_tui.runtime.undo.entries import folders_above
from clai_tui.runtime.undo.limits import COVERAGE
from clai_tui.runtime.undo.record import Subject, record_of, shown
from clai_tui.runtime.undo.restore import Restoration
from clai_tui.sandbox.instructions import Instructions


def undo(
    archive: Archive,
    *,
    subject: Subject,
    undo_id: str,
    doubtful: bool,
    folder: str,
    instructions: Instructions,
    masker: Masker,
) -> Undone:
    record, restoration = record_of(subject, archive), Restoration(archive, folder)
    pending = [change for change in record.changes if not restoration.is_undone(change)]
    held = [] if doubtful else [change for change in pending if change.doubt]
    staying = {change.path for change in held}
    # A new folder stays with the file that it holds.
    holders = {above for change in held if change.after.mode for above in folders_above(change.path)}
    chosen = [c for c in pending if c.path not in staying and (c.before.is_folder or c.path not in holders)]
    with instructions.watch([folder], record.warnings.append):
        counted, was = instructions.versions(folder)
        restoration.carry_out(chosen, Span([undo_id], counted.digest, undoes=subject.id))
        # Only the AGENTS.md that counted before the run counts again unasked.
        if (found := instructions.versions(folder)[1]) != was and found.digest == record.instructions:
            instructions.approve(folder, found)
    return Undone(
        run=subject.id,
        id=undo_id if restoration.restored else None,
        restored=tuple(shown(change, masker) for change in restoration.restored),
        changed_since=tuple(shown(change, masker) for change in sorted(restoration.changed_since)),
        doubtful=tuple(PathNote(shown(change, masker), change.doubt) for change in held),
        failed=tuple(PathNote(shown(change, masker), cause) for change, cause in restoration.failed),
        not_covered=record.not_covered(masker),
        warnings=tuple(record.warnings),
        coverage=COVERAGE,
    )
