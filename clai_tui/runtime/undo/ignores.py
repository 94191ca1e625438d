"""The .gitignore files that apply in a folder. They are read only when a new name must be judged."""

import os
import re
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from clai_tui.memory.git_rules import HEADING
from clai_tui.runtime.undo.entries import read_entry

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec
    from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

NAME = ".gitignore"
_MOST_WILDCARDS = 3


class Ignores:
    def __init__(self, above: Ignores | None, folder: int, prefix: bytes) -> None:
        self._above, self._folder, self._prefix = above, folder, prefix

    def match(self, path: bytes, is_folder: bool) -> bool:
        """The nearest file that has a say decides."""
        if self._spec:
            relative = os.fsdecode(path[len(self._prefix) :]) + "/" * is_folder
            if (verdict := self._spec.check_file(relative).include) is not None:
                return verdict
        return bool(self._above and self._above.match(path, is_folder))

    @cached_property
    def _spec(self) -> GitIgnoreSpec | None:
        try:
            _, data = read_entry(self._folder, NAME)
        except OSError:
            return None
        if data.startswith(HEADING.encode()):  # a fact that a run kept is undone with it
            return None
        from pathspec import GitIgnoreSpec

        patterns: list[GitIgnoreSpecPattern] = []
        for line in data.decode("utf-8-sig", "surrogateescape").splitlines():
            # With more wildcards, one match could take minutes. Without the rule, more is covered.
            if len(re.findall(r"\*+", line.removeprefix("**/"))) <= _MOST_WILDCARDS:
                # git reads `a/**` as what is inside a, and not as a itself, which `!a/keep` relies on.
                with suppress(ValueError, re.error):  # git passes over a malformed line too
                    patterns += GitIgnoreSpec.from_lines([re.sub(r"/\*\*$", "/**/*", line)]).patterns
        return GitIgnoreSpec(patterns, backend="simple")
