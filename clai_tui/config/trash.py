"""Where removed workspaces and library agents go."""

import os
import time
from itertools import count
from pathlib import Path

from clai_tui.config.paths import Paths


def place_in_trash(paths: Paths, name: str, suffix: str = "") -> Path:
    paths.trash.mkdir(mode=0o700, exist_ok=True)
    stem = f"{name[:50]}-{time.strftime('%Y%m%d-%H%M%S')}"
    places = (paths.trash / (f"{stem}-{n}{suffix}" if n > 1 else stem + suffix) for n in count(1))
    return next(place for place in places if not os.path.lexists(place))
