"""A workspace's files, for the drawer. Agents wrote them, so no name in the folder is trusted."""

import codecs
import errno
import os
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path, PurePosixPath

from clai_tui.config.paths import SETTINGS_FOLDER
from clai_tui.protocol.errors import NotFound, UsageError
from clai_tui.protocol.fleet import FileEntry, FilePreview
from clai_tui.protocol.plain_text import exact

PREVIEW_BYTES = 200_000
MOST_ENTRIES = 5000

_SKIPPED = frozenset(
    {SETTINGS_FOLDER, ".git", ".hg", ".svn", ".venv", "venv", "node_modules", "__pycache__", ".tox", ".cache"}
    | {".mypy_cache", ".pytest_cache", ".ruff_cache", ".gradle", ".next", "target", "build", "dist"}
)
_LAST_SECOND = 253402300799


def list_files(folder: Path, relative: str) -> list[FileEntry]:
    """One level, folders first. Links that lead outside, and whatever is no file or folder, are left out."""
    entries = []
    with _opened(folder, relative) as descriptor:
        if not stat.S_ISDIR(os.fstat(descriptor).st_mode):
            raise UsageError(f"{exact(relative)} is not a folder")
        with os.scandir(descriptor) as found:
            for entry in islice(found, MOST_ENTRIES):
                with suppress(OSError, UsageError, UnicodeError):
                    path = str(PurePosixPath(relative, entry.name)).encode().decode()
                    if entry.is_symlink():
                        with _opened(folder, path) as target:
                            status = os.fstat(target)
                    else:
                        status = entry.stat(follow_symlinks=False)
                    is_folder = stat.S_ISDIR(status.st_mode)
                    if entry.name not in _SKIPPED if is_folder else stat.S_ISREG(status.st_mode):
                        modified = datetime.fromtimestamp(min(max(status.st_mtime, 0), _LAST_SECOND), UTC)
                        entries.append(
                            FileEntry(path, is_folder, 0 if is_folder else status.st_size, modified)
                        )
    return sorted(entries, key=lambda entry: (not entry.is_folder, entry.path.casefold()))


def preview_file(folder: Path, relative: str) -> FilePreview:
    with _opened(folder, relative) as descriptor:
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode):
            raise UsageError(f"{exact(relative)} is not a regular file")
        start = os.read(descriptor, PREVIEW_BYTES)
    truncated = status.st_size > len(start)
    decoder = codecs.getincrementaldecoder("utf-8-sig")("replace")
    text = None if b"\0" in start else decoder.decode(start, final=not truncated)
    return FilePreview(relative, status.st_size, text, truncated)


@contextmanager
def _opened(folder: Path, relative: str) -> Iterator[int]:
    """Resolves links, then walks to the result following none, so that a swap in between leads nowhere."""
    shown = exact(relative[:200])
    try:
        root = os.path.realpath(folder)
        target = Path(os.path.realpath(os.path.join(root, relative.encode().decode())))
        if os.path.isabs(relative) or not target.is_relative_to(root):
            raise UsageError(f"{shown} is outside the workspace")
        with ExitStack() as stack:
            descriptor = os.open(root, os.O_RDONLY | os.O_DIRECTORY)
            stack.callback(os.close, descriptor)
            for part in target.relative_to(root).parts:
                mode = os.stat(part, dir_fd=descriptor, follow_symlinks=False).st_mode
                if not (stat.S_ISREG(mode) or stat.S_ISDIR(mode)):
                    raise UsageError(f"{shown} is not a regular file or a folder")
                descriptor = os.open(part, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=descriptor)
                stack.callback(os.close, descriptor)
            yield descriptor
    except OSError as error:
        if error.errno in (errno.ENOENT, errno.ENOTDIR):
            raise NotFound(f"there is no {shown or 'folder'} in the workspace") from None
        raise UsageError(f"cannot open {shown}: {error.strerror}") from None
    except (ValueError, RecursionError):
        raise UsageError(f"{shown} is not a usable path") from None
