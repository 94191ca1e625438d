"""Chooses the archives that go whole."""

import time
from collections.abc import Container
from pathlib import Path

from clai_tui.runtime.undo import limits


def surplus(folder: Path, owned: Container[str]) -> list[Path]:
    """Those of removed workspaces, those long unused, and the least recently used beyond the limit."""
    archives = sorted(
        ((file.stat(), file) for file in folder.glob("*.db")), key=lambda pair: -pair[0].st_mtime
    )
    oldest, room = time.time() - limits.KEPT_DAYS * 86_400, limits.MOST_IN_ALL
    going = []
    for status, file in archives:
        if file.stem in owned and status.st_mtime > oldest and status.st_size <= room:
            room -= status.st_size
        else:
            going.append(file)
    return going


def delete(archive: Path) -> None:
    for file in archive.parent.glob(f"{archive.stem}.*"):
        file.unlink(missing_ok=True)
