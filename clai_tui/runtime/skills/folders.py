"""Reads and copies a source's folders. Nothing outside the source is reached, whatever its links say."""

import os
import shutil
import stat
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO, NamedTuple

from msgspec import Struct

from clai_tui.config.documents import decode
from clai_tui.config.errors import ConfigError
from clai_tui.config.front_matter import FrontMatter, split_front_matter
from clai_tui.config.paths import SETTINGS_FOLDER
from clai_tui.config.skill_names import slug
from clai_tui.protocol.plain_text import one_line, storable
from clai_tui.sandbox.pathwalk import is_within, open_exactly

MOST_FILES = 20_000
MOST_BYTES = 200 << 20
TOO_LARGE = f"it is over the limit of {MOST_BYTES >> 20} MB or {MOST_FILES:,} files"
_LARGEST_SKILL_FILE = 256_000
_LONGEST_DESCRIPTION = 1024
_DEEPEST = 32
_SKIPPED = frozenset({".git", SETTINGS_FOLDER, "node_modules", ".venv", "__pycache__"})


class SourceError(Exception):
    """The text is a cause, to follow a colon."""


class Skill(Struct, frozen=True):
    name: str
    source: str
    root: str
    """The source's folder, resolved."""
    file: str
    """Its SKILL.md, below `root`."""
    description: str = ""
    problem: str | None = None

    @property
    def folder(self) -> str:
        return os.path.dirname(f"{self.root}/{self.file}")


class File(NamedTuple):
    name: str
    """Below the folder that was listed."""
    resolved: str
    stamp: tuple[int, ...]


def find_skills(source: str, root: str) -> list[Skill]:
    """Shallowest first. Raises `SourceError`."""
    skills, pending, seen = [], deque([root]), 0
    while pending:
        folder = pending.popleft()
        try:
            entries = _entries(folder)
        except OSError as error:
            if folder == root:
                raise SourceError(f"cannot read {root}: {error.strerror}") from error
            continue
        if (seen := seen + len(entries)) > 5 * MOST_FILES:
            raise SourceError(f"it has over {5 * MOST_FILES:,} entries; name a folder within it")
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                pending.append(entry.path)
            elif entry.name.lower() == "skill.md":
                skills.append(_skill(source, root, entry.path))
            elif (
                entry.is_symlink()
                and not _inside(entry.path, root)
                and os.path.exists(f"{entry.path}/SKILL.md")
            ):
                skills.append(_skill(source, root, f"{entry.path}/SKILL.md"))
    return skills


def read_skill(root: str, file: str) -> FrontMatter:
    """Raises `SourceError`."""
    if not (resolved := _inside(f"{root}/{file}", root)):
        raise SourceError("it is a link that leaves the source; add the folder it leads to as a source")
    try:
        with _open(resolved) as opened:
            data = opened.read(_LARGEST_SKILL_FILE + 1)
        if len(data) > _LARGEST_SKILL_FILE:
            raise SourceError(f"it is larger than the limit of {_LARGEST_SKILL_FILE:,} bytes")
        return split_front_matter(decode(Path(file), data))
    except ConfigError as error:
        raise SourceError(error.message) from error
    except (OSError, ValueError) as error:
        raise SourceError(getattr(error, "strerror", None) or str(error)) from error


def list_files(folder: str, root: str) -> list[File]:
    """Links within the source are followed, and others left out. Raises `SourceError`."""
    files, size, seen = [], 0, 0

    def walk(prefix: str, trail: tuple[str, ...]) -> Iterator[tuple[str, str, os.stat_result]]:
        for entry in _entries(trail[-1]):
            resolved = _inside(entry.path, root) if entry.is_symlink() else entry.path
            if resolved and resolved not in trail and os.path.exists(resolved):
                yield prefix + entry.name, resolved, (status := os.lstat(resolved))
                if stat.S_ISDIR(status.st_mode) and len(trail) < _DEEPEST:
                    yield from walk(f"{prefix}{entry.name}/", (*trail, resolved))

    try:
        for name, resolved, status in walk("", (folder,)):
            if stat.S_ISREG(status.st_mode):
                files.append(File(name, resolved, _stamp(status)))
                size += status.st_size
            if (seen := seen + 1) > MOST_FILES or size > MOST_BYTES:
                raise SourceError(TOO_LARGE)
    except OSError as error:
        raise SourceError(f"cannot read {error.filename}: {error.strerror}") from error
    return files


def copy_skill(skill: Skill, root: Path) -> None:
    """To the same place below another root. Of a broken one, only what shows that it is broken."""
    if not skill.problem:
        copy_files(list_files(skill.folder, skill.root), (root / skill.file).parent)
    elif (resolved := _inside(f"{skill.root}/{skill.file}", skill.root)) and os.path.isfile(resolved):
        status = os.lstat(resolved)
        if status.st_size <= _LARGEST_SKILL_FILE:
            copy_files([File(skill.file, resolved, _stamp(status))], root)


def copy_files(files: list[File], target: Path) -> None:
    """Raises `SourceError`."""
    try:
        target.mkdir(parents=True, exist_ok=True)
        for file in files:
            (copy := target / file.name).parent.mkdir(parents=True, exist_ok=True)
            with _open(file.resolved) as original, open(copy, "wb") as written:
                if _stamp(status := os.fstat(original.fileno())) != file.stamp:
                    raise SourceError(f"{file.name} changed while it was copied")
                shutil.copyfileobj(original, written)
                os.fchmod(written.fileno(), 0o755 if status.st_mode & stat.S_IXUSR else 0o644)
    except OSError as error:
        raise SourceError(f"cannot copy {error.filename or 'it'}: {error.strerror}") from error


def _skill(source: str, root: str, path: str) -> Skill:
    stamp: tuple[int, ...] = ()
    with suppress(OSError):
        stamp = _stamp(os.stat(path))
    return _parsed(source, root, path[len(root) :].lstrip("/"), stamp)


@lru_cache(maxsize=4096)
def _parsed(source: str, root: str, file: str, stamp: tuple[int, ...]) -> Skill:
    name = slug(storable(os.path.basename(os.path.dirname(file)))) or slug(source)
    try:
        front = read_skill(root, file)
    except SourceError as error:
        return Skill(name, source, root, file, problem=str(error))
    description = one_line(front.text("description"), _LONGEST_DESCRIPTION)
    lacks = "its front matter has no description" if front.written else "it does not start with front matter"
    name = slug(front.text("name")) or name
    return Skill(name, source, root, file, description, None if description else lacks)


def _stamp(status: os.stat_result) -> tuple[int, ...]:
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _entries(folder: str) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        return sorted((e for e in entries if e.name.lower() not in _SKIPPED), key=lambda entry: entry.name)


def _inside(path: str, root: str) -> str | None:
    resolved = os.path.realpath(path)
    inside = is_within(resolved, root) and _SKIPPED.isdisjoint(resolved[len(root) :].lower().split("/"))
    return resolved if inside else None


def _open(resolved: str) -> BinaryIO:
    descriptor = open_exactly(resolved, os.O_RDONLY)
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise SourceError("it is not a regular file")
    return open(descriptor, "rb")
