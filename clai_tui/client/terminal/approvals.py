"""Which contents of which files the user has agreed to load. Kept where no agent can reach."""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

from clai_tui.client.terminal.loaded import Loaded
from clai_tui.config.disk import read_if_present, replace_file
from clai_tui.config.paths import Paths


class Approvals:
    """One small file for each path, so that two terminals never overwrite each other's."""

    def __init__(self, paths: Paths) -> None:
        self._folder = paths.state / "terminal" / "approved"

    def missing(self, files: Iterable[Loaded]) -> list[Loaded]:
        return [file for file in files if read_if_present(self._record(file)) != file.digest.encode()]

    def had_another(self, file: Loaded) -> bool:
        return self._record(file).exists()

    def add(self, files: Iterable[Loaded]) -> None:
        for file in files:
            replace_file(self._record(file), file.digest.encode(), durable=False)

    def _record(self, file: Loaded) -> Path:
        return self._folder / hashlib.sha256(os.fsencode(file.path)).hexdigest()
