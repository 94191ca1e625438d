"""Whether git tracks a file, read from the index. Running git would run what the repository configures."""

import os
import struct
from collections.abc import Iterator
from pathlib import Path

from clai_tui.config.disk import open_regular, read_limited

_LARGEST_INDEX = 64 * 1024 * 1024
_STAT_BYTES = 40
_HASH_BYTES = (20, 32)
_EXTENDED_FLAG = 0x4000
_LENGTH_MASK = 0xFFF


def is_tracked(file: Path) -> bool:
    """By any repository around `file`. True as well when an index cannot be read."""
    for root in file.parents:
        try:
            if os.path.exists(f"{root}/.git") and _lists(_git_folder(root), file.relative_to(root)):
                return True
        except OSError, ValueError:
            return True
    return False


def _git_folder(root: Path) -> Path:
    if (root / ".git").is_dir():
        return root / ".git"
    with open_regular(root / ".git") as pointer:
        return root / os.fsdecode(read_limited(pointer).removeprefix(b"gitdir:").strip())


def _lists(git: Path, relative: Path) -> bool:
    try:
        entries = os.listdir(git)  # `exists` and `glob` would take a closed folder for an empty one
    except FileNotFoundError:
        return False
    # A clone or a checkout writes the files first and the index last.
    if "index.lock" in entries:
        return True
    # A tracked link, or a sparse index's entry for a whole folder, stands for what is below it.
    wanted = {os.fsencode(path).lower() for path in (relative, *relative.parents)}
    for name in entries:
        if name == "index" or name.startswith("sharedindex."):
            with open_regular(git / name) as file:
                if _holds_any(read_limited(file, _LARGEST_INDEX), wanted):
                    return True
    return False


def _holds_any(index: bytes, wanted: set[bytes]) -> bool:
    # The index does not say which hash it uses; with the wrong one, the lengths of the names do not fit.
    for hash_bytes in _HASH_BYTES:
        try:
            return any(name.rstrip(b"/").lower() in wanted for name in _names(index, hash_bytes))
        except ValueError, IndexError, struct.error:
            continue
    raise ValueError("not a git index")


def _names(index: bytes, hash_bytes: int) -> Iterator[bytes]:
    signature, version, count = struct.unpack_from(">4sII", index)
    if signature != b"DIRC" or version not in (2, 3, 4):
        raise ValueError("unknown format")
    at, name = 12, b""
    for _ in range(count):
        start = at
        (flags,) = struct.unpack_from(">H", index, at + _STAT_BYTES + hash_bytes)
        at += _STAT_BYTES + hash_bytes + (4 if flags & _EXTENDED_FLAG else 2)
        shared = b""
        if version == 4:
            dropped, at = _varint(index, at)
            shared = name[: len(name) - dropped]
        end = index.index(b"\0", at)
        name = shared + index[at:end]
        if len(name) != flags & _LENGTH_MASK:
            raise ValueError("lengths differ")
        at = end + 1 if version == 4 else start + (end - start + 8) // 8 * 8
        yield name


def _varint(index: bytes, at: int) -> tuple[int, int]:
    value = -1
    for length, byte in enumerate(index[at : at + 4], 1):
        value = (value + 1) << 7 | byte & 0x7F
        if byte < 0x80:
            return value, at + length
    raise ValueError("number too long")
