"""One settings file, followed through edits, and through the moments in which an editor is saving it."""

import os
import time
from collections.abc import Callable
from pathlib import Path

from clai_tui.config.disk import has_writer, open_regular, read_limited
from clai_tui.config.documents import Document, InvalidFile, decode, parse
from clai_tui.config.errors import ConfigError
from clai_tui.config.models.values import Settings

SAVE_SECONDS = 1.5
"""How long a save may take. It also outlasts the tick within which two writes get the same timestamp."""

Stamp = tuple[int, int, int, int]


def stamp_of(path: Path | str) -> Stamp | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino


def is_recent(stamp: Stamp | None) -> bool:
    return stamp is not None and abs(time.time() - stamp[0] / 1e9) < SAVE_SECONDS


class WatchedFile[S: Settings]:
    def __init__(
        self,
        path: Path,
        model: type[S],
        loosens: Callable[[S, S], object] = lambda old, new: True,
        last_valid: Document[S] | None = None,
    ) -> None:
        self.path = path
        self.model = model
        self.document = last_valid
        """The last content that was valid."""
        self.errors: list[ConfigError] = []
        self.data: bytes | None = None
        """What `document` or `errors` came from; None if there was nothing to read."""
        self.saving = False
        """The file is in mid-save, and what it holds is not believed yet."""
        self._name = str(path)
        self._loosens = loosens
        self._stamp: Stamp | None = None
        self._settled = False
        self._seen_at = -SAVE_SECONDS

    def is_stale(self) -> bool:
        return not self._settled or stamp_of(self._name) != self._stamp

    def refresh(self, written: bytes | None = None) -> bool:
        """True if `document` or `errors` changed. Content equal to `written` is ours, and so complete."""
        stamp = stamp_of(self._name)
        if self._settled and stamp == self._stamp and written is None:
            return False
        if stamp is not None or self._stamp is not None:
            self._seen_at = time.monotonic() if stamp != self._stamp else self._seen_at
        recent = is_recent(stamp) if stamp else time.monotonic() - self._seen_at < SAVE_SECONDS
        self._stamp, self._settled, self.saving = stamp, not recent, False

        data, busy, document, errors = None, False, self.document, []
        try:
            data, busy = self._read()
            if data is not None and data == self.data:
                return False
            document = self._parse(data)
        except ConfigError as error:
            errors = error.errors if isinstance(error, InvalidFile) else [error]
        if recent and (written is None or data != written) and self._has_content():
            self.saving = busy or not data or self._is_cut_short(data, None if errors else document)
            if self.saving:
                return False
        changed = document != self.document or list(map(str, errors)) != list(map(str, self.errors))
        self.data, self.document, self.errors = data, document, errors
        return changed

    def _has_content(self) -> bool:
        return self.document is not None and bool(self.document.text.strip())

    def _read(self) -> tuple[bytes | None, bool]:
        try:
            with open_regular(self._name) as file:
                data = read_limited(file)
                return data, has_writer(file) or stamp_of(self._name) != self._stamp
        except FileNotFoundError:
            if any(os.path.islink(p) and not os.path.exists(p) for p in (self.path, self.path.parent)):
                raise ConfigError(self.path, None, "is a link to something that does not exist") from None
            return None, False
        except OSError as error:
            # The cause, such as too many open files, may pass without the file changing.
            self._settled = False
            raise ConfigError(self.path, None, f"cannot be read: {error.strerror}") from None

    def _parse(self, data: bytes | None) -> Document[S] | None:
        if not data and self._has_content():
            state = "is gone" if data is None else "is empty"
            advice = "restore it, or to use the defaults save it with only a comment in it"
            raise ConfigError(self.path, None, f"{state}, but it held settings; {advice}")
        if data is None:
            return None
        text = decode(self.path, data)
        return (
            self.document
            if self.document and self.document.text == text
            else parse(self.path, text, self.model)
        )

    def _is_cut_short(self, data: bytes, document: Document[S] | None) -> bool:
        """The start of the old content alone. If that only takes rights away, it need not wait."""
        assert self.document
        before = self.document.text.encode()
        if data == before or not before.startswith(data):
            return False
        return document is None or bool(self._loosens(self.document.settings, document.settings))
