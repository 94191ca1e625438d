"""Undoes what mounts cannot prevent in git folders: a swapped link, a redirect, hooks in a new repository."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress

from clai_tui.sandbox.access import Access
from clai_tui.sandbox.mounts import is_git_link
from clai_tui.sandbox.pathwalk import link_target, open_exactly, parent_of
from clai_tui.sandbox.repositories import GIT_FILE, GIT_FOLDER, read_small

# What `git init`, `clone`, `remote add` and `config user.*` write. None of it names a program.
_HARMLESS_SETTING = re.compile(
    r"""\s*(?:[#;].*|\[[\w.-]+(?:\ "[^"\\\]]*")?\]|(?:
        repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|autocrlf
        |objectformat|refstorage|sparsecheckout\w*|promisor|partialclonefilter|mirror|tagopt|url|pushurl|fetch
        |remote|merge|rebase|active|name|email|defaultbranch|worktree|gpgsign
    )\s*=(?!.*::)[^\\]*)?\s*""",
    re.IGNORECASE | re.VERBOSE,
)


class GitWatch:
    """Made before a command starts."""

    def __init__(self, access: Access) -> None:
        self._before = access
        self._links = {link: link_target(link) for link in access.fixed_links if is_git_link(link)}
        self._absent = [path for path in access.absent if not os.path.lexists(path)]

    def tampered(self) -> list[str]:
        swapped = [link for link, target in self._links.items() if link_target(link) != target]
        return swapped + [path for path in self._absent if os.path.lexists(path)]

    def restore(self) -> Iterator[str]:
        """Once the command has ended. Yields what it did."""
        for path in self.tampered():
            with suppress(OSError), parent_of(path) as (folder, name):
                with suppress(FileNotFoundError):
                    _set_aside(folder, name)
                if target := self._links.get(path):
                    os.symlink(target, name, dir_fd=folder)
            yield f"Undid a change to {path}, which decides what git runs."

    def disarm_new(self, after: Access) -> Iterator[str]:
        """Repositories that the command made were writable throughout. Yields what it did."""
        for path, rule in after.rules.items():
            if path not in self._before.guards:
                with suppress(OSError):
                    if rule.guard is GIT_FOLDER:
                        yield from _disable_hooks(path)
                    elif rule.guard is GIT_FILE and os.path.basename(path).startswith("config"):
                        yield from _disable_settings(path)


def _set_aside(folder: int, name: str) -> None:
    os.rename(name, f"{name}.disabled-{os.urandom(3).hex()}", src_dir_fd=folder, dst_dir_fd=folder)


def _disable_hooks(hooks: str) -> Iterator[str]:
    for name in os.listdir(hooks):
        if "." not in name:  # git runs no hook whose name has a dot
            with parent_of(f"{hooks}/{name}") as (folder, _):
                _set_aside(folder, name)
            yield f"Disabled the new git hook {hooks}/{name}."


def _disable_settings(config: str) -> Iterator[str]:
    lines = read_small(config).split("\n")
    kept = [line if _HARMLESS_SETTING.fullmatch(line) else f"# disabled by clai: {line}" for line in lines]
    data = os.fsencode("\n".join(kept))
    if kept != lines or os.path.getsize(config) != len(data):
        os.chmod(config, 0o644)
        with open(open_exactly(config, os.O_WRONLY | os.O_TRUNC), "wb") as file:
            file.write(data)
        yield f"Commented out settings in the new {config} that could make git run a program."
