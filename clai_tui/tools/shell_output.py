"""A command's output: masked, streamed, cut to its head and tail, and saved whole when it is long."""

import codecs
import hashlib
import os
from collections.abc import Awaitable, Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import BinaryIO

from clai_tui.config.masking import StreamMasker
from clai_tui.sandbox.pathwalk import parent_of
from clai_tui.tools.base import Caller

_FOLDER = "clai-output"
_SAVED_BYTES = 50 << 20
_SAVED_FILES = 20


class ShellOutput(ExitStack):
    def __init__(self, caller: Caller, limit: int, tmp: Path, *, live: bool = True) -> None:
        super().__init__()
        self._caller = caller
        self._live = live
        self._limit = limit
        self._tmp = tmp
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._masker = StreamMasker(caller.masker)
        self._head = self._tail = ""
        self._length = 0
        self._digest = hashlib.sha256()
        self._file: BinaryIO | None = None
        self._folder = -1

    def hear(self, data: bytes) -> None:
        self._add(self._masker.feed(self._decoder.decode(data)))

    async def finish(self, find_tmp: Callable[[], Awaitable[str | None]]) -> str:
        self._add(self._masker.feed(self._decoder.decode(b"", final=True)) + self._masker.finish())
        if self._length <= self._limit:
            return self._head.removesuffix("\n")
        # Named by content, so that a schedule's check sees a change in the part left out, and only then.
        name = f"{self._digest.hexdigest()[:16]}.txt"
        where = f"checksum {name[:16]}"
        with suppress(OSError):
            if self._file and (tmp_inside := await find_tmp()):
                extent = "all of it is" if self._file.tell() < _SAVED_BYTES else "the first 50 MB are"
                os.rename(self._caller.call_id, name, src_dir_fd=self._folder, dst_dir_fd=self._folder)
                where = f"{extent} in {tmp_inside}/{_FOLDER}/{name}"
        half = self._limit // 2
        gap = f"[{self._length - 2 * half:,} characters left out; {where}]"
        return f"{self._head[:half]}\n{gap}\n{self._tail[-half:]}".removesuffix("\n")

    def _add(self, text: str) -> None:
        if not text:
            return
        if self._live:
            self._caller.stream(text)
        self._digest.update(text.encode())
        self._tail = (self._tail + text)[-self._limit :]
        was_short = self._length <= self._limit
        self._length += len(text)
        if was_short:
            self._head += text
        if self._length > self._limit:
            try:
                if was_short:
                    self._open_file()
                if self._file and self._file.tell() < _SAVED_BYTES:
                    self._file.write((self._head if was_short else text).encode())
            except OSError:  # a full disk, or the agent put something else there: head and tail remain
                self._file = None

    def _open_file(self) -> None:
        path = f"{os.path.realpath(self._tmp)}/{_FOLDER}/{self._caller.call_id}"
        handle, name = self.enter_context(parent_of(path, lambda _: True))
        self._folder = folder = os.open(".", os.O_RDONLY, dir_fd=handle)
        self.callback(os.close, folder)
        by_age = sorted(os.listdir(folder), key=lambda saved: os.lstat(saved, dir_fd=folder).st_mtime)
        for old in by_age[:-_SAVED_FILES]:
            os.unlink(old, dir_fd=folder)
        descriptor = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder)
        self._file = self.enter_context(open(descriptor, "wb", buffering=0))  # noqa: SIM115
