"""Moves a file or a folder to another disk, following no link."""

import os
import shutil
import stat
from pathlib import Path

from clai_tui.sandbox.pathwalk import folder_in, open_in


def move(parent: int, name: str, place: Path) -> None:
    """Nothing is deleted until all is copied, and then only what has not changed since."""
    copied: dict[Path, int] = {}
    try:
        _copy(parent, name, place, copied)
    except OSError:
        shutil.rmtree(place, ignore_errors=True)
        place.unlink(missing_ok=True)
        raise
    _delete(parent, name, place, copied)


def _copy(parent: int, name: str, place: Path, copied: dict[Path, int]) -> None:
    """A pipe or a socket holds nothing to keep."""
    status = os.lstat(name, dir_fd=parent)
    copied[place] = status.st_mtime_ns
    if stat.S_ISLNK(status.st_mode):
        place.symlink_to(os.readlink(name, dir_fd=parent))
    elif stat.S_ISDIR(status.st_mode):
        place.mkdir(stat.S_IMODE(status.st_mode) | 0o700)
        with folder_in(parent, name) as folder:
            for inner in os.listdir(folder):
                _copy(folder, inner, place / inner, copied)
    elif stat.S_ISREG(status.st_mode):
        with open(open_in(parent, name), "rb") as source, place.open("xb") as copy:
            os.fchmod(copy.fileno(), status.st_mode & 0o777)
            shutil.copyfileobj(source, copy)
            copy.flush()
            os.fsync(copy.fileno())
        os.utime(place, ns=(status.st_atime_ns, status.st_mtime_ns))


def _delete(parent: int, name: str, place: Path, copied: dict[Path, int]) -> None:
    status = os.lstat(name, dir_fd=parent)
    if stat.S_ISDIR(status.st_mode):
        with folder_in(parent, name) as folder:
            for inner in os.listdir(folder):
                _delete(folder, inner, place / inner, copied)
        os.rmdir(name, dir_fd=parent)
    elif copied.get(place) == status.st_mtime_ns:
        os.unlink(name, dir_fd=parent)
    else:
        raise OSError(0, f"{name} changed meanwhile. What is gone already is in {place.parent}")
