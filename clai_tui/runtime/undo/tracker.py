"""Decides when one workspace's files are looked at: whenever the set of runs that may write them changes."""

import os
import sqlite3
import time
import zlib
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import anyio
import msgspec

from clai_tui.config.disk import replace_file
from clai_tui.protocol.errors import ClaiError
from clai_tui.runtime.undo.archive import Archive, Span
from clai_tui.runtime.undo.look import Activity, Look
from clai_tui.sandbox.instructions import Instructions

BEAT_SECONDS = 1
MARK = ".open"
_QUIET_SECONDS = 30


class ArchiveError(ClaiError):
    pass


class Place(NamedTuple):
    folder: str
    unseen: Collection[bytes]
    """Paths inside it that are not the agents' work."""


class Tracker:
    """A mark beside the archive names the open span's writers, and its time says when clai was last alive."""

    def __init__(
        self,
        file: Path,
        place: Callable[[], Place],
        instructions: Instructions,
        threads: anyio.CapacityLimiter,
    ) -> None:
        self.file, self.place = file, place
        self._mark = file.with_suffix(MARK)
        self._instructions, self._threads = instructions, threads
        self.lock = anyio.Lock(fast_acquire=True)
        self.span = Span(())
        self.looked_at = 0.0
        self._activities: list[Activity] = []
        with suppress(OSError, msgspec.DecodeError):
            writers, digest = msgspec.json.decode(self._mark.read_bytes(), type=tuple[list[str], str])
            self._activities = [Activity("", 0, self._mark.stat().st_mtime + 2 * BEAT_SECONDS)]
            self.span = Span(writers, digest)

    @property
    def at_work(self) -> set[str]:
        return {each.run for each in self._activities if each.end == float("inf")}

    @asynccontextmanager
    async def writing(self, run: str) -> AsyncIterator[str]:
        """Gives the reason, if what the run writes cannot be recorded. The work goes on all the same."""
        async with self.lock:
            if run not in self.span.writers or not self.looked_at:
                try:
                    await self.look(joining=run)
                except ArchiveError as error:
                    self.give_up(error, run)
            self._activities.append(activity := Activity(run, time.time()))
        try:
            yield self.span.problem
        finally:
            activity.end = time.time()

    async def look(self, joining: str | None = None) -> None:
        """Close the open span and begin the next. Call it with the lock held."""
        going = [each for each in self._activities if each.end == float("inf")]
        writers = {each.run for each in going} | ({joining} if joining else set())
        self.looked_at = time.time()
        self.span = await self.in_thread(partial(self._look, self.place(), writers))
        self._activities = going

    def give_up(self, error: ClaiError, *joining: str) -> None:
        """What the open span changed will stay unknown, and its record will say why."""
        self.span = Span({*self.span.writers, *joining}, problem=str(error))

    async def in_thread[T](self, work: Callable[[Archive], T]) -> T:
        def opened() -> T:
            with Archive.open(self.file) as archive:
                return work(archive)

        try:
            return await anyio.to_thread.run_sync(opened, limiter=self._threads)
        except OSError as error:
            raise ArchiveError(f"{error.strerror or error}.") from error
        except (sqlite3.Error, zlib.error) as error:
            raise ArchiveError(f"Cannot use {self.file}: {error}.") from error

    def beat(self) -> bool:
        """True if the span has been quiet for so long that further changes are likely to be a person's."""
        last = max((each.end for each in self._activities), default=0)
        if not self.span.problem and last > time.time() - 2 * BEAT_SECONDS and self.looked_at:
            with suppress(OSError):
                os.utime(self._mark)
        return not self.looked_at or max(last, self.looked_at) < time.time() - _QUIET_SECONDS

    def _look(self, place: Place, writers: set[str], archive: Archive) -> Span:
        look = Look(archive, *place, anyio.from_thread.check_cancelled)
        if self.span.problem:
            archive.add_span(self.span, ())
            archive.prune()
            archive.commit()
            if writers:
                look.baseline()
        elif self.span.writers:
            look.close(self.span, self._activities)
        else:
            look.baseline()
        archive.commit()
        os.utime(self.file)  # the archives that were used longest ago are the first to go
        if not writers:
            self._mark.unlink(missing_ok=True)
            return Span(())
        digest = self._instructions.versions(place.folder)[0].digest
        replace_file(self._mark, msgspec.json.encode((sorted(writers), digest)), durable=False)
        return Span(writers, digest)
