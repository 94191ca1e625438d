"""Reads an archive that anyone may have made. It blocks."""

import gzip
import io
import math
import os
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import msgspec

from clai_tui.protocol.errors import UsageError
from clai_tui.runtime.moving.files import CHUNK, Builder, Entry, Tally, check_room
from clai_tui.runtime.moving.git_folders import disarm
from clai_tui.runtime.moving.packing import END, FORMAT, MANIFEST, Manifest

_FREE_BYTES = 64 << 20
_HIGHEST_RATIO = 300
_LARGEST_RECORD = 256 << 20
_LARGEST_HEADER = 64 << 10
_MOST_AGENTS = 200
_CONTENT = (*tarfile.REGULAR_TYPES, tarfile.DIRTYPE, tarfile.SYMTYPE)


class _Version(msgspec.Struct):
    format: int


class _Counted(io.FileIO):
    taken = 0

    def read(self, size: int | None = -1) -> bytes:
        data = super().read(size)
        self.taken += len(data)
        return data


class _Expanded(gzip.GzipFile):
    fileobj: Any
    _header_ends_by = math.inf

    @contextmanager
    def at_header(self) -> Iterator[None]:
        """tarfile would read an extended header into memory, whatever its size."""
        self._header_ends_by = self.tell() + _LARGEST_HEADER + tarfile.RECORDSIZE
        yield
        self._header_ends_by = math.inf

    def read(self, size: int | None = -1) -> bytes:
        data = super().read(size)
        if self.tell() > self._header_ends_by:
            raise ValueError("a header is too large")
        if self.tell() > _FREE_BYTES + _HIGHEST_RATIO * self.fileobj.taken:
            raise UsageError(f"The archive is refused: it expands to over {_HIGHEST_RATIO} times its size.")
        return data


@contextmanager
def damage_refused() -> Iterator[None]:
    try:
        yield
    except (
        *(tarfile.TarError, gzip.BadGzipFile, zlib.error, msgspec.MsgspecError),
        *(EOFError, ValueError, RecursionError, FileExistsError),
    ) as error:
        raise UsageError(f"This is not a clai archive, or it is damaged: {error}.") from error


class Archive:
    def __init__(self, path: Path) -> None:
        with ExitStack() as stack, damage_refused():
            try:
                file = stack.enter_context(_Counted(path, opener=lambda n, f: os.open(n, f | os.O_NONBLOCK)))
            except OSError as error:
                raise UsageError(f"Cannot read {path}: {error.strerror}.") from error
            os.set_blocking(file.fileno(), True)
            self._stream = stack.enter_context(_Expanded(fileobj=file, mode="rb"))
            with self._stream.at_header():
                tar = tarfile.open(fileobj=self._stream, mode="r|", stream=True)  # type: ignore[call-overload]  # noqa: SIM115
                self._tar: tarfile.TarFile = stack.enter_context(tar)
            self.manifest = self._read_manifest()
            self.close = stack.pop_all().close

    def unpack(self, folder: Path, history: Path, tally: Tally) -> int:
        """Returns the number of batches, which are the files 0, 1 ... in `history`."""
        builder, batches = Builder(folder, tally), 0
        with damage_refused():
            while (member := self._next()).name != END:
                if member.name.startswith("history/"):
                    check_room(history, member.size)
                    (history / str(batches)).write_bytes(self._whole(member))
                    batches += 1
                elif member.name.startswith("files/"):
                    builder.add(self._entry(member))
                else:
                    raise ValueError(f"{member.name[:200]!r} does not belong in it")
            while self._stream.read(CHUNK):  # the checksum is at the very end
                pass
            for change in disarm(folder, builder.folders):
                tally.notice(change)
        return batches

    def _read_manifest(self) -> Manifest:
        if (first := self._next()).name != MANIFEST:
            raise ValueError(f"it does not begin with {MANIFEST}")
        data = self._whole(first)
        if (version := msgspec.json.decode(data, type=_Version).format) > FORMAT:
            raise UsageError(
                f"A newer clai wrote this archive (format {version}). Upgrade clai to import it."
            )
        manifest = msgspec.json.decode(data, type=Manifest)
        texts = (manifest.settings, *manifest.agents.values())
        if len(manifest.agents) > _MOST_AGENTS or max(map(len, texts)) > CHUNK:
            raise ValueError("its settings are too large")
        return manifest

    def _next(self) -> tarfile.TarInfo:
        with self._stream.at_header():
            member = self._tar.next()
        if member is None:
            raise EOFError("it ends too soon")
        if member.type not in _CONTENT or member.issparse() or member.size < 0:
            raise ValueError(f"{member.name[:200]!r} is not a file, a folder or a symbolic link")
        return member

    def _whole(self, member: tarfile.TarInfo) -> bytes:
        if not (
            member.isreg() and member.size <= _LARGEST_RECORD and (content := self._tar.extractfile(member))
        ):
            raise ValueError(f"{member.name[:200]!r} is too large, or not a file")
        return content.read()

    def _entry(self, member: tarfile.TarInfo) -> Entry:
        entry = Entry(member.name.removeprefix("files/"), member.mode, member.mtime, member.size)
        if member.issym():
            return entry._replace(target=member.linkname)
        return entry if member.isdir() else entry._replace(content=self._tar.extractfile(member))
