"""A set of paths that outlasts a crash."""

import os
from collections.abc import Iterable
from pathlib import Path


class Ledger:
    def __init__(self, file: Path) -> None:
        self._file = file
        stored = file.read_bytes() if file.exists() else b""
        self.paths = frozenset(map(os.fsdecode, stored.split(b"\0")[:-1]))

    def replace(self, paths: Iterable[str]) -> None:
        if (paths := frozenset(paths)) == self.paths:
            return
        self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        draft = self._file.with_suffix(".new")
        with draft.open("wb") as file:
            file.write(b"".join(os.fsencode(path) + b"\0" for path in paths))
            file.flush()
            os.fsync(file.fileno())
        draft.replace(self._file)
        self.paths = paths
