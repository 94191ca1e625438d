"""A set of paths that outlasts a crash."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from clai_tui.config.disk import replace_file


class Ledger:
    def __init__(self, file: Path) -> None:
        self._file = file
        self.paths = frozenset[str]()
        with suppress(FileNotFoundError):
            self.paths = frozenset(map(os.fsdecode, file.read_bytes().split(b"\0")[:-1]))

    def replace(self, paths: Iterable[str]) -> None:
        if (paths := frozenset(paths)) == self.paths:
            return
        replace_file(self._file, b"".join(os.fsencode(path) + b"\0" for path in paths))
        self.paths = paths
