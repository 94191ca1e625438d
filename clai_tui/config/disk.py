"""Reading files that others may be writing, and writing files that others may be reading."""

import errno
import fcntl
import os
import signal
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from clai_tui.config.drafts import draft_name

LARGEST_FILE = 1024 * 1024


@contextmanager
def open_regular(path: Path | str) -> Iterator[BinaryIO]:
    """Never waits, as opening a FIFO would."""
    with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as file:
        if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
            raise OSError(errno.EINVAL, "Not a regular file")
        yield file


def read_limited(file: BinaryIO, limit: int = LARGEST_FILE) -> bytes:
    if os.fstat(file.fileno()).st_size > limit:
        raise OSError(errno.EFBIG, f"Larger than the limit of {limit // 1024**2} MB")
    return file.read()


def read_if_present(path: Path) -> bytes | None:
    try:
        with open_regular(path) as file:
            return read_limited(file)
    except FileNotFoundError:
        return None


def has_writer(file: BinaryIO) -> bool:
    """Whether a process has the file open for writing. Linux refuses a read lease in just that case."""
    if sys.platform == "linux":
        try:
            # A writer that arrives during the lease signals us; the default, SIGIO, would be fatal.
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_UNLCK)
        except OSError as error:
            return error.errno == errno.EAGAIN
    return False


def replace_file(
    path: Path,
    data: bytes,
    *,
    private: bool = False,
    durable: bool = True,
    only_if: Callable[[], bool] = lambda: True,
) -> bool:
    """Put `data` in place whole or not at all, through links, keeping the mode and owner.

    `only_if` is asked at the last moment; the result is its answer.
    """
    target = Path(os.path.realpath(path))
    target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft = target.with_name(draft_name())
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            with suppress(FileNotFoundError, PermissionError):
                before = target.stat()
                os.fchmod(file.fileno(), 0o600 if private else stat.S_IMODE(before.st_mode))
                os.fchown(file.fileno(), before.st_uid, before.st_gid)
            file.write(data)
            file.flush()
            if durable:
                os.fsync(file.fileno())
        if not only_if():
            return False
        os.replace(draft, target)
    finally:
        draft.unlink(missing_ok=True)
    if durable:
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
    return True
