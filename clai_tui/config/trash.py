"""Where removed workspaces and library agents go."""

import os
import shutil
import time
from itertools import count
from pathlib import Path

from clai_tui.config.accepted import Records
from clai_tui.config.paths import Paths
from clai_tui.protocol.errors import ClaiError


def place_in_trash(paths: Paths, name: str, suffix: str = "") -> Path:
    paths.trash.mkdir(mode=0o700, exist_ok=True)
    stem = f"{name[:50]}-{time.strftime('%Y%m%d-%H%M%S')}"
    places = (paths.trash / (f"{stem}-{n}{suffix}" if n > 1 else stem + suffix) for n in count(1))
    return next(place for place in places if not os.path.lexists(place))


def take_workspace_back(paths: Paths, name: str, place: str) -> None:
    """What it grants waits for a person: nothing records whether they had ever confirmed it."""
    folder, records = Path(os.path.realpath(paths.workspaces), name), Records(paths)
    try:
        records.save(name, folder, "", doubted=True, durable=True)
        shutil.move(place, folder)
    except OSError as error:
        raise ClaiError(f"cannot restore {place}: {error.strerror or error}") from error
