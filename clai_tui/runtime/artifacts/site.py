"""Which files a page in a browser may load."""

import re
from contextlib import suppress
from pathlib import Path
from posixpath import dirname, join, normpath
from typing import BinaryIO
from urllib.parse import unquote

from clai_tui.protocol.errors import NotFound, UsageError
from clai_tui.runtime.artifacts.reach import locate, open_file

_PAGES = (".html", ".htm")
_REFERRING = (*_PAGES, ".css", ".js", ".mjs", ".svg")
_LARGEST_SCANNED = 8 << 20
_MOST_SCANNED = 200
_QUOTED = re.compile(r"""["'`(]([^"'`()<>\n?#]{1,300})""")
_BARE = re.compile(r"""[^\s"'`()<>=,?#]+""")


class Site:
    """A page's folder without hidden files. At the top of the workspace, only the files that it names."""

    def __init__(self, folder: Path, path: str) -> None:
        self._folder = folder
        self.page = locate(folder, path)
        open_file(folder, self.page).close()
        self.top = dirname(self.page)
        self.whole_folder = bool(self.top) and self.page.lower().endswith(_PAGES)
        self._scanned: dict[str, set[str]] = {}

    def open(self, relative: str) -> BinaryIO:
        path = locate(self._folder, join(self.top, relative))
        inside = path.startswith(join(self.top, ""))
        hidden = any(name.startswith(".") for name in path.removeprefix(self.top).split("/"))
        if path != self.page and (hidden or not inside or not (self.whole_folder or self._is_named(path))):
            raise NotFound(relative)
        file = open_file(self._folder, path)
        if not self.whole_folder and path.lower().endswith(_REFERRING):
            self._note_names(path, file.read(_LARGEST_SCANNED).decode(errors="replace"))
            file.seek(0)
        return file

    def _is_named(self, path: str) -> bool:
        if not self._scanned:
            with suppress(UsageError):
                self.open(self.page.removeprefix(join(self.top, ""))).close()
        return any(path in names for names in [*self._scanned.values()])

    def _note_names(self, path: str, text: str) -> None:
        """A browser asks for a file only after the one that names it, so they are read as they are served."""
        if path in self._scanned or len(self._scanned) < _MOST_SCANNED:
            words = {*_QUOTED.findall(text), *_BARE.findall(text)}
            names = [unquote(word.strip()) for word in words if "." in word and len(word) <= 300]
            # A script's imports are relative to the script, and what it fetches to the page.
            paths = {normpath(join(base, name)) for name in names for base in {self.top, dirname(path)}}
            self._scanned[path] = paths
