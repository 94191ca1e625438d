"""Puts paths back as they were: each one whole or not at all, and never through a link."""

import errno
import os
import stat
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress

from clai_tui.config.drafts import draft_name
from clai_tui.runtime.undo.archive import Archive, Indexed, Span
from clai_tui.runtime.undo.entries import ABSENT, Change, Entry, read_entry
from clai_tui.sandbox.pathwalk import folder_in, is_within, parent_of

_IN_THE_WAY = (errno.ENOTDIR, errno.ELOOP, errno.ENOTEMPTY, errno.EEXIST, errno.EFBIG, errno.EINVAL)


class _ChangedSince(Exception):
    pass


class Restoration:
    def __init__(self, archive: Archive, folder: str) -> None:
        self._archive, self._folder = archive, folder
        self.restored: list[Change] = []
        self.changed_since: list[Change] = []
        self.failed: list[tuple[Change, str]] = []

    def is_undone(self, change: Change) -> bool:
        with suppress(OSError):
            return self._current(change) == change.before
        return False

    def carry_out(self, changes: Sequence[Change], span: Span) -> None:
        """Recorded first, so that an undo that is cut short can be taken back too."""
        archive = self._archive
        number = archive.add_span(span, [Change(c.path, c.after, c.before) for c in changes])
        archive.commit()
        folders = [change for change in changes if change.before.is_folder]
        emptied = [c for c in changes if c.after.is_folder and not c.before.is_folder]
        files = [c for c in changes if not (c.before.is_folder or c.after.is_folder)]
        for change in (*folders, *files, *reversed(emptied)):
            self._attempt(change, self._restore)
        for change in reversed([c for c in self.restored if c.before.is_folder]):
            self._attempt(change, self._close_folder)
        self.restored.sort()
        # So that no run that is at work now is taken to have done this.
        for change in self.restored:
            archive.index(change.path, Indexed(b"", change.before, archive.size(change.before.digest)))
        if self.restored:
            archive.drop_changes(number, {c.path for c in changes} - {c.path for c in self.restored})
            archive.prune()
        else:
            archive.drop_span(number)

    def _attempt(self, change: Change, step: Callable[[Change], None]) -> None:
        try:
            step(change)
        except _ChangedSince:
            self.changed_since.append(change)
        except OSError as error:
            if error.errno in _IN_THE_WAY:
                self.changed_since.append(change)
            else:
                self.failed.append((change, error.strerror or str(error)))

    def _parent(self, change: Change, create: bool = False) -> AbstractContextManager[tuple[int, str]]:
        path = f"{self._folder}/{os.fsdecode(change.path)}"
        return parent_of(path, lambda above: create and is_within(os.path.dirname(above), self._folder))

    def _current(self, change: Change) -> Entry:
        with suppress(FileNotFoundError, NotADirectoryError), self._parent(change) as (parent, name):
            return read_entry(parent, name)[0]
        return ABSENT

    def _expect(self, change: Change) -> None:
        if self._current(change) != change.after:
            raise _ChangedSince

    def _restore(self, change: Change) -> None:
        before, after = change.before, change.after
        self._expect(change)
        with self._parent(change, create=True) as (parent, name):
            if before.digest:
                self._replace(change, parent, name)
            elif not before.is_folder:
                (os.rmdir if after.is_folder else os.unlink)(name, dir_fd=parent)
            else:
                if after.digest:
                    os.unlink(name, dir_fd=parent)
                if not after.is_folder:
                    os.mkdir(name, 0o700, dir_fd=parent)
                    _hand_over(parent, name, os.fstat(parent))
                _set_folder_mode(parent, name, before.mode | 0o700)  # until it has been filled
        self.restored.append(change)

    def _close_folder(self, change: Change) -> None:
        if change.before.mode & 0o700 != 0o700:
            with self._parent(change) as (parent, name):
                _set_folder_mode(parent, name, change.before.mode)

    def _replace(self, change: Change, parent: int, name: str) -> None:
        data, draft = self._archive.contents(change.before.digest), draft_name()
        try:
            if stat.S_ISLNK(change.before.mode):
                os.symlink(data, draft, dir_fd=parent)
            else:
                with open(
                    os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=parent), "wb"
                ) as file:
                    file.write(data)
                    file.flush()
                    os.fchmod(file.fileno(), stat.S_IMODE(change.before.mode))
                    os.fsync(file.fileno())
            _hand_over(
                parent, draft, os.lstat(name, dir_fd=parent) if change.after.mode else os.fstat(parent)
            )
            self._expect(change)  # again, since writing took time
            if change.after.is_folder:
                os.rmdir(name, dir_fd=parent)
            os.replace(draft, name, src_dir_fd=parent, dst_dir_fd=parent)
        finally:
            with suppress(FileNotFoundError):
                os.unlink(draft, dir_fd=parent)


def _hand_over(parent: int, name: str, owner: os.stat_result) -> None:
    with suppress(OSError):
        os.chown(name, owner.st_uid, owner.st_gid, dir_fd=parent, follow_symlinks=False)


def _set_folder_mode(parent: int, name: str, mode: int) -> None:
    with folder_in(parent, name) as folder:
        os.fchmod(folder, stat.S_IMODE(mode))
