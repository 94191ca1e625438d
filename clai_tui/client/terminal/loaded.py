"""The files that a CLI or a shell would load in a folder. An agent may have written any of them."""

import hashlib
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from clai_tui.config.disk import open_regular
from clai_tui.protocol.errors import ClaiError

SHELL = "shell"
MOST_FILES = 20_000
MOST_MEGABYTES = 512
LONGEST_TEXT = 1 << 20

# Hooks of the shell, and version managers' shims, act under a CLI too.
_ALWAYS = (
    *(".envrc", ".env", ".env.local", ".direnv", ".autoenv", ".autoenv.zsh", ".autoenv_leave.zsh"),
    *("mise.toml", "mise.local.toml", ".mise.toml", ".mise.local.toml", ".mise", "mise/config.toml"),
    *(".config/mise.toml", ".config/mise/config.toml", ".config/mise/conf.d"),
    *(".tool-versions", ".nvmrc", ".node-version", ".python-version", ".rvmrc", ".npmrc"),
)
_CLAUDE = (".claude", ".mcp.json", "CLAUDE.md", "CLAUDE.local.md")
_CURSOR = ("mcp.json", "hooks.json", "rules", "skills", "commands", "workflows", "agents")
_SHARED = (".agents", "AGENTS.md")
_LOADED = {
    SHELL: (),
    "claude-code": (*_CLAUDE, "AGENTS.md"),
    "codex": (".codex", "AGENTS.override.md", *_SHARED),
    "opencode": (
        *(".opencode", "opencode.json", "opencode.jsonc", "tui.json", "tui.jsonc", "bunfig.toml"),
        *(".claude/skills", "CLAUDE.md", "CONTEXT.md", *_SHARED),
    ),
    "gemini": (".gemini", "GEMINI.md", *_SHARED),
    "grok": (
        *(".grok", ".grok-plugin", ".claude-plugin", *_CLAUDE, *_SHARED),
        *(f".cursor/{name}" for name in _CURSOR),
        *(".cursorrules", "AGENT.md", "Agents.md", "AGENTS.local.md", "Claude.md"),
    ),
}
_USERS_OWN = (".claude", ".codex", ".gemini", ".grok", ".opencode")
"""In the home folder, where the sandbox hides them."""
_NOT_LOADED = (".claude", "worktrees")
_WORD = re.compile(r"[\w.@+/-]+")
_IMPORT = re.compile(r"(?<!\w)@([\w.@+/-]*\w)")


@dataclass(frozen=True)
class Loaded:
    path: Path
    digest: str
    text: str = ""
    remark: str = ""
    """Where a link leads, or why there is no text."""


def loaded_by(kind: str, folder: Path) -> list[Loaded]:
    search, home = _Search(folder), Path.home().resolve()
    for place in (folder, *folder.parents):
        for name in (*_ALWAYS, *_LOADED[kind]):
            path = place / name
            users_own = place == home and name.split("/")[0] in _USERS_OWN
            a_virtualenv = name == ".env" and path.is_dir()
            if os.path.lexists(path) and not (users_own or a_virtualenv):
                search.add(path)
    return list(search.found.values())


class _Search:
    def __init__(self, folder: Path) -> None:
        self.found: dict[Path, Loaded] = {}
        self._folder = folder
        self._entries = 0
        self._bytes = 0

    def add(self, first: Path) -> None:
        waiting = [first]
        while waiting:
            for path in self._files(waiting.pop(), into_packages=False):
                if path not in self.found:
                    self.found[path] = file = (
                        self._packages(path) if os.path.isdir(path) else self._read(path)
                    )
                    waiting += self._named_by(file)

    def _files(self, first: Path, into_packages: bool) -> Iterator[Path]:
        """Links are followed, as the CLI would."""
        waiting, seen = [first], set[str]()
        while waiting:
            path = waiting.pop()
            self._count(path)
            if not os.path.isdir(path) or (path.name == "node_modules" and not into_packages):
                yield path
            elif (real := os.path.realpath(path)) not in seen and Path(real).parts[-2:] != _NOT_LOADED:
                seen.add(real)
                try:
                    waiting += sorted(path.iterdir(), reverse=True)
                except OSError as error:  # a file in it may still be opened by name
                    raise ClaiError(f"{path} cannot be checked: {error.strerror}.") from error

    def _packages(self, folder: Path) -> Loaded:
        files = [f"{path} {self._read(path).digest}" for path in self._files(folder, into_packages=True)]
        digest = hashlib.sha256(os.fsencode("\0".join(files))).hexdigest()
        return Loaded(folder, digest, remark=f"{len(files):,} files of packages, not shown")

    def _read(self, path: Path) -> Loaded:
        link = [f"a link to {os.path.realpath(path)}"] if os.path.islink(path) else []
        try:
            with open_regular(path) as file:
                self._count(path, size := os.fstat(file.fileno()).st_size)
                data = file.read(size)
        except (FileNotFoundError, PermissionError) as error:
            return Loaded(path, "unreadable", remark="; ".join([*link, f"cannot be read: {error.strerror}"]))
        except OSError as error:  # such as a pipe, which says something else each time
            return Loaded(path, os.urandom(8).hex(), remark="; ".join([*link, str(error.strerror)]))
        digest = hashlib.sha256(data).hexdigest()
        if size > LONGEST_TEXT or data.startswith(b"\x7fELF"):
            return Loaded(path, digest, remark="; ".join([*link, f"{size:,} bytes, not shown"]))
        return Loaded(path, digest, data.decode(errors="replace"), "".join(link))

    def _named_by(self, file: Loaded) -> list[Path]:
        """A hook that was approved stays the same while the script that it runs is rewritten."""
        if file.path.suffix == ".lock":
            return []
        named, pattern = [], _IMPORT if file.path.suffix in (".md", ".mdc") else _WORD
        for word in dict.fromkeys(pattern.findall(file.text)):
            # What comes before the first slash may be a variable, as in $PROJECT_DIR/check.sh.
            for name in {word, word.partition("/")[2]} - {""}:
                for base in {self._folder, file.path.parent}:
                    path = Path(os.path.normpath(base / name))
                    if path.is_relative_to(self._folder) and path not in self.found and os.path.isfile(path):
                        named.append(path)
        return sorted(named)

    def _count(self, path: Path, size: int = 0) -> None:
        self._entries += not size
        self._bytes += size
        if self._entries > MOST_FILES or self._bytes > MOST_MEGABYTES << 20:
            limit = f"{MOST_FILES:,} files or {MOST_MEGABYTES} MB"
            raise ClaiError(f"There is too much to check (over {limit}), at {path}. Move that away first.")
