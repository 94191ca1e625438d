"""Finding and reading the notes of a workspace, through no link."""

import os
import stat

from clai_tui.memory.records import FOLDER, SUFFIXES
from clai_tui.protocol.plain_text import exact, storable
from clai_tui.sandbox.pathwalk import open_exactly

LARGEST_NOTE = 2_000_000
DEEPEST = 32
_LINK = "it is a link, and links are not followed"


def scan(root: str) -> tuple[dict[str, int], dict[str, str]]:
    """A stamp for each note, which changes when the note does, and why other paths were skipped."""
    stamps: dict[str, int] = {}
    skipped: dict[str, str] = {}
    folders = [FOLDER]
    while folders:
        folder = folders.pop()
        try:
            descriptor = open_exactly(f"{root}/{folder}", os.O_RDONLY | os.O_DIRECTORY)
        except FileNotFoundError:
            continue
        except OSError as error:
            skipped[folder] = _LINK if os.path.islink(f"{root}/{folder}") else str(error.strerror)
            continue
        try:
            for entry in os.scandir(descriptor):
                path = f"{folder}/{entry.name}"
                if entry.name.startswith("."):
                    continue
                if not path.isascii() and storable(path) != path:
                    skipped[exact(path)] = "its name is not UTF-8"
                elif entry.is_symlink():
                    skipped[path] = _LINK
                elif not entry.is_dir(follow_symlinks=False):
                    if path.lower().endswith(SUFFIXES) and (stamp := stamp_of(entry.name, descriptor)):
                        stamps[path] = stamp
                elif path.count("/") > DEEPEST:
                    skipped[path] = f"it is more than {DEEPEST} folders deep"
                else:
                    folders.append(path)
        finally:
            os.close(descriptor)
    return stamps, skipped


def stamp_of(path: str, folder: int | None = None) -> int | None:
    """A link on the way gives away nothing here, and `read_note` follows none."""
    try:
        status = os.lstat(path, dir_fd=folder)
    except OSError:
        return None
    if not stat.S_ISREG(status.st_mode):
        return None
    return hash((status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino))


def read_note(path: str) -> tuple[str, float]:
    """Its text, and when it was changed. Raises `ValueError` with the reason."""
    try:
        with open(open_exactly(path, os.O_RDONLY), "rb") as file:
            status = os.fstat(file.fileno())
            if not stat.S_ISREG(status.st_mode):
                raise ValueError("it is not a file")
            if status.st_size > LARGEST_NOTE:
                raise ValueError(f"it is larger than {LARGEST_NOTE // 10**6} MB")
            text = file.read(LARGEST_NOTE).decode("utf-8-sig")
    except OSError as error:
        raise ValueError(error.strerror) from None
    except UnicodeDecodeError:
        raise ValueError("it is not UTF-8 text") from None
    if "\0" in text:
        raise ValueError("it holds NUL bytes, so it is binary or not UTF-8 text")
    return text, status.st_mtime
