"""One look at a workspace's files: brings the index up to date, and records whose the differences are."""

import errno
import os
import stat
import time
from collections.abc import Callable, Collection, Container, Sequence
from dataclasses import dataclass

from clai_tui.runtime.undo import ignores, limits
from clai_tui.runtime.undo.archive import Archive, Indexed, Span
from clai_tui.runtime.undo.entries import ABSENT, Change, folders_above, read_entry
from clai_tui.runtime.undo.walk import IGNORED, Found, Walk, kept_by_a_move, stamp_of
from clai_tui.sandbox.pathwalk import parent_of

STRAY = "it was changed while none of the run's tools was at work"
MOVED_IN = "it was moved here from a path that is not covered"
_READ_AGAIN = b"?"
_COMMIT_SECONDS = 0.5
_WHOLE = "has a whole baseline"
_RULES_CHANGED = "ignore rules changed"


@dataclass
class Activity:
    """When one tool call was at work, by the wall clock."""

    run: str
    start: float
    end: float = float("inf")


@dataclass
class Look:
    archive: Archive
    folder: str
    unseen: Collection[bytes]
    check_cancelled: Callable[[], None]
    _began: float = 0
    _is_first: bool = False

    def baseline(self) -> None:
        """The differences are nobody's. What is copied stays copied, even if this is cancelled."""
        self._update(self._walk(self.archive.skipped_as(IGNORED)), in_steps=True)
        if self.archive.fact(_RULES_CHANGED):
            self._update(self._walk(None), in_steps=True)
            self.archive.set_fact(_RULES_CHANGED, 0)
        if not self.archive.fact(_WHOLE):
            self.archive.set_fact(_WHOLE, 1)

    def close(self, span: Span, activities: Sequence[Activity]) -> None:
        if not self.archive.fact(_WHOLE):  # every file would pass for new, and an undo would delete it
            raise OSError(errno.ENOENT, "The copy of the workspace was deleted during the run")
        walk = self._walk(self.archive.skipped_as(IGNORED))
        updates = self._update(walk, in_steps=False)
        for path in {above for unseen in self.unseen for above in folders_above(unseen)} & updates.keys():
            if updates[path][0] == Indexed() and updates[path][1].entry.is_folder:
                del updates[path]  # clai made it, to hold its own files
        strays = {found.path for found in walk.found if _is_stray(found.status, activities)}
        vanished = {kept_by_a_move(was.stamp) for was, _ in updates.values() if was.skipped}
        arrived = {found.path for found in walk.found if kept_by_a_move(stamp_of(found.status)) in vanished}
        if changes := _changes(updates, strays, arrived):
            self.archive.add_span(span, changes)
            self.archive.prune()

    def _walk(self, ignored: Container[bytes] | None) -> Walk:
        self._began = time.time()
        stamps = self.archive.stamps()
        self._is_first = not stamps
        walk = Walk(stamps, ignored, self.unseen, self.check_cancelled)
        walk.through(self.folder)
        return walk

    def _update(self, walk: Walk, in_steps: bool) -> dict[bytes, tuple[Indexed, Indexed]]:
        archive, name = self.archive, os.fsencode(ignores.NAME)
        paths = [*walk.gone, *(found.path for found in walk.found)]
        if not paths:
            return {}
        if not self._is_first and any(os.path.basename(path) == name for path in paths):
            archive.set_fact(_RULES_CHANGED, 1)
        updates = {path: (archive.index(path, Indexed()), Indexed()) for path in walk.gone}
        room, committed = limits.MOST_COVERED - archive.covered_bytes(), time.monotonic()
        # Where there is no room for all, the small files are the more likely to be somebody's own work.
        for found in sorted(walk.found, key=lambda found: found.status.st_size):
            self.check_cancelled()
            was = archive.indexed(found.path)
            unchanged = was.stamp == found.stamp and not (was.skipped or found.skipped)
            now = was if unchanged else self._copy(found, room + was.size)
            archive.index(found.path, now)
            room += was.size - now.size
            if not in_steps:
                updates[found.path] = was, now
            elif time.monotonic() - committed > _COMMIT_SECONDS:
                archive.commit()
                committed = time.monotonic()
        return updates

    def _copy(self, found: Found, room: int) -> Indexed:
        status, skipped = found.status, found.skipped
        size = 0 if stat.S_ISDIR(status.st_mode) else status.st_size
        if not skipped and size > limits.LARGEST_FILE:
            skipped = f"larger than {limits.LARGEST_FILE // limits.MB} MB"
        if not skipped and size > room:
            skipped = f"the workspace holds over {limits.MOST_COVERED // limits.MB} MB"
        if skipped:
            return Indexed(found.stamp, skipped=skipped)
        try:
            with parent_of(f"{self.folder}/{os.fsdecode(found.path)}") as (parent, name):
                entry, data = read_entry(parent, name)
        except FileNotFoundError:
            return Indexed()
        except OSError as error:
            return Indexed(found.stamp, skipped=f"unreadable ({error.strerror})")
        if not self.archive.keep(entry.digest, data):
            return Indexed(_READ_AGAIN, skipped="the disk was nearly full")
        # A second write within the same tick of the disk's clock would leave the stamp as it is.
        is_fresh = not entry.is_folder and status.st_ctime > self._began - _tick(status)
        return Indexed(_READ_AGAIN if is_fresh else found.stamp, entry, len(data))


def _tick(status: os.stat_result) -> float:
    return 0.012 if status.st_ctime_ns % 10**9 else 2


def _is_stray(status: os.stat_result, activities: Sequence[Activity]) -> bool:
    """A file in a folder that was moved keeps its old change time, so only later times count."""
    at = status.st_ctime
    return (
        not stat.S_ISDIR(status.st_mode)
        and not any(each.start - _tick(status) <= at <= each.end for each in activities)
        and any(each.start < at for each in activities)
    )


def _changes(
    updates: dict[bytes, tuple[Indexed, Indexed]], strays: set[bytes], arrived: set[bytes]
) -> list[Change]:
    skipped = {path for path, (was, now) in updates.items() if was.skipped or now.skipped}
    changes = []
    for path, (was, now) in updates.items():
        above = folders_above(path)
        # What is inside a folder that could not be read, then or now, only seems to have come or gone.
        if not skipped.isdisjoint(above):
            continue
        if path in skipped:
            changes.append(Change(path, ABSENT, ABSENT, skipped=now.skipped or was.skipped))
        elif was.entry != now.entry:
            doubt = STRAY if path in strays else "" if arrived.isdisjoint([path, *above]) else MOVED_IN
            changes.append(Change(path, was.entry, now.entry, doubt))
    return changes
