"""Lists the files that a schedule watches. Blocks, so call it off the event loop."""

import os
import stat
from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import takewhile
from pathlib import Path

from clai_tui.config.drafts import is_draft
from clai_tui.config.paths import SETTINGS_FOLDER
from clai_tui.config.tool_folders import NEVER_SEARCHED
from clai_tui.memory.vault import filled_by_clai
from clai_tui.sandbox.access import Access
from clai_tui.sandbox.pathwalk import is_within

MOST_ENTRIES = 50_000
_UNWATCHED = NEVER_SEARCHED | {SETTINGS_FOLDER}

Files = dict[bytes, tuple[int, int, int]]
"""Each path's size, modification time and inode."""


class Unwatchable(Exception):
    pass


def scan(folder: Path, patterns: Sequence[str], access: Access) -> Files:
    """File names reach the agent, so only what it may read is listed. Links inside are not followed."""
    closed = {path for path, rule in access.rules.items() if not rule.on_host}
    # Every run leaves a note, so two schedules that watched them would wake each other for ever.
    own = [path for top in (str(folder), *access.workspaces) for path in filled_by_clai(top)]
    closed.update(own)
    files: Files = {}
    for pattern in patterns:
        parts = Path(pattern).parts
        fixed = list(takewhile(lambda part: not set(part) & set("*?["), parts))
        root = os.path.realpath(folder / os.path.expanduser(Path(*fixed)))
        if not access.rule(root).on_host:
            raise Unwatchable(f'"{pattern}" is outside what its agent may read. Add it to `read`.')
        if any(is_within(root, path) for path in own):
            raise Unwatchable(f'"{pattern}" is among the notes that clai writes, which cannot be watched.')
        _walk(root, parts[len(fixed) :], closed, files)
    return files


def changed_at(path: bytes) -> float:
    """When a file last changed; for one that is gone, when its folder did."""
    while True:
        try:
            return os.lstat(path).st_ctime
        except OSError:
            path = os.path.dirname(path)


def _walk(root: str, pattern: tuple[str, ...], closed: set[str], files: Files) -> None:
    """Visits each path once, with the positions reached in `pattern`. A matched folder counts whole."""
    pending = [(root, _skip_stars(pattern, {0}))]
    entries = len(files)
    while pending:
        path, positions = pending.pop()
        with suppress(OSError):  # missing, unreadable or just deleted
            status = os.lstat(path)
            if not stat.S_ISDIR(status.st_mode):
                if len(pattern) in positions:
                    files[os.fsencode(path)] = (status.st_size, status.st_mtime_ns, status.st_ino)
                continue
            with os.scandir(path) as listing:
                for entry in listing:
                    if (entries := entries + 1) > MOST_ENTRIES:
                        raise Unwatchable(f"It would watch more than {MOST_ENTRIES:,} files. Name fewer.")
                    wanted = not (entry.name in _UNWATCHED or entry.path in closed or is_draft(entry.name))
                    if wanted and (reached := _step(pattern, positions, entry.name)):
                        pending.append((entry.path, reached))


def _step(pattern: tuple[str, ...], positions: set[int], name: str) -> set[int]:
    if len(pattern) in positions:
        return positions
    stays = {at for at in positions if pattern[at] == "**"}
    return _skip_stars(
        pattern, stays | {at + 1 for at in positions - stays if fnmatchcase(name, pattern[at])}
    )


def _skip_stars(pattern: tuple[str, ...], positions: set[int]) -> set[int]:
    for at, part in enumerate(pattern):
        if part == "**" and at in positions:
            positions.add(at + 1)
    return positions
