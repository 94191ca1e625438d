"""Holds the names of guarded paths that do not exist, since a mount needs something to cover."""

import os
import threading
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from clai_tui.sandbox.ledger import Ledger
from clai_tui.sandbox.pathwalk import parent_of, upwards

# bash and tcsh read only the first of these files that exists, so a stand-in must pass on to the next.
_CONTENTS = {
    ".bash_profile": b"if [ -r ~/.bash_login ]; then . ~/.bash_login\n"
    b"elif [ -r ~/.profile ]; then . ~/.profile; fi\n",
    ".bash_login": b"if [ -r ~/.profile ]; then . ~/.profile; fi\n",
    ".tcshrc": b"if ( -r ~/.cshrc ) source ~/.cshrc\n",
    ".claude.json": b"{}\n",  # Claude Code takes an empty one for a damaged one
}


class Placeholders:
    """Each is removed when its last command ends, or at the next start, unless somebody has filled it."""

    def __init__(self, ledger: Path) -> None:
        self._ledger = Ledger(ledger)
        self._holders: Counter[str] = Counter()
        self._lock = threading.Lock()
        self._remove(self._ledger.paths)

    def hold(self, path: str, is_folder: bool) -> bool:
        """False if the path exists by itself, or if no command could make it either."""
        with self._lock:
            if not os.path.lexists(path):
                if _is_closed(next(filter(os.path.lexists, upwards(path)))):
                    return False
                self._ledger.replace({*self._ledger.paths, path})
                with parent_of(path) as (folder, name):
                    if is_folder:
                        os.mkdir(name, 0o700, dir_fd=folder)
                    else:
                        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
                        with open(os.open(name, flags, 0o600, dir_fd=folder), "wb") as file:
                            file.write(_CONTENTS.get(name, b""))
            elif path not in self._holders:
                return False
            self._holders[path] += 1
            return True

    def release(self, paths: Iterable[str]) -> None:
        with self._lock:
            released = Counter(paths)
            self._holders -= released
            self._remove([path for path in released if path not in self._holders])

    def _remove(self, paths: Iterable[str]) -> None:
        for path in (paths := sorted(paths, reverse=True)):
            with suppress(OSError), parent_of(path) as (folder, name):
                if os.path.isdir(path):
                    os.rmdir(name, dir_fd=folder)
                elif os.path.isfile(path) and Path(path).read_bytes() == _CONTENTS.get(name, b""):
                    os.unlink(name, dir_fd=folder)
        with suppress(OSError):
            self._ledger.replace(self._ledger.paths.difference(paths))


def _is_closed(folder: str) -> bool:
    """Its owner could change its mode, so that alone does not close it."""
    if os.access(folder, os.W_OK):
        return False
    return os.lstat(folder).st_uid != os.geteuid() or bool(os.statvfs(folder).f_flag & os.ST_RDONLY)
