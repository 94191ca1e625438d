"""Writes an archive: a gzipped tar of a manifest, `history/N.json` and `files/`, as one stream. It blocks."""

import gzip
import io
import os
import stat
import tarfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import msgspec

from clai_tui.config.drafts import draft_name
from clai_tui.config.masking import MASK
from clai_tui.protocol.errors import UsageError
from clai_tui.runtime.moving.files import CHUNK, Entry, Tally, walk
from clai_tui.store.history import encoded_batches

FORMAT = 1
MANIFEST = "clai-workspace.json"
END = "end"
"""The last member, since a tar that was cut between two others would look whole."""
_SHORTEST_SECRET = 8
"""A shorter value turns up in files by chance."""


class Manifest(msgspec.Struct, frozen=True):
    format: int
    name: str
    settings: str
    agents: dict[str, str]


def pack(
    target: Path, manifest: Manifest, folder: Path, database: Path, secrets: Sequence[str], secret_files: bool
) -> Tally:
    tally, known = Tally(), [secret for secret in secrets if len(secret) >= _SHORTEST_SECRET]
    as_json = [msgspec.json.encode(secret)[1:-1] for secret in known]
    sought = [] if secret_files else [secret.encode() for secret in known]
    # Level 1 is the fastest, and never shrinks anything by enough to pass for a bomb.
    with (
        created(target) as file,
        gzip.GzipFile("", "wb", 1, file) as packed,
        tarfile.open(fileobj=packed, mode="w|", stream=True) as tar,  # type: ignore[call-overload]
    ):

        def add_json(name: str, data: bytes) -> None:
            for secret in as_json:
                data = data.replace(secret, MASK.encode())
            _add(tar, Entry(name, 0o600, time.time(), len(data), io.BytesIO(data)))

        add_json(MANIFEST, msgspec.json.encode(manifest))
        for number, (batch, runs) in enumerate(encoded_batches(database, manifest.name)):
            add_json(f"history/{number}.json", batch)
            tally.runs += runs
        own = os.fstat(file.fileno())
        for entry in walk(folder, tally):
            if entry.content:
                if os.path.samestat(own, os.fstat(entry.content.fileno())):
                    continue
                if sought and _holds(entry.content, sought):
                    tally.notice(f"Left out {entry.path}: it holds a secret. --secret-files includes it.")
                    continue
                tally.count(entry.size)
            _add(tar, entry._replace(path=f"files/{entry.path}"))
        add_json(END, b"")
    return tally


def _add(tar: tarfile.TarFile, entry: Entry) -> None:
    member = tarfile.TarInfo(entry.path)
    member.mode, member.mtime, member.size = entry.mode, int(entry.modified_at), entry.size
    if entry.target is not None:
        member.type, member.linkname = tarfile.SYMTYPE, entry.target
    elif not entry.content:
        member.type = tarfile.DIRTYPE
    tar.addfile(member, entry.content)


def _holds(content: IO[bytes], secrets: Sequence[bytes]) -> bool:
    overlap, window = max(map(len, secrets)), b""
    while chunk := content.read(CHUNK):
        window = window[-overlap:] + chunk
        if any(secret in window for secret in secrets):
            return True
    content.seek(0)
    return False


@contextmanager
def created(target: Path) -> Iterator[IO[bytes]]:
    """A pipe, or a private file that appears whole or not at all."""
    if os.path.lexists(target):
        if not stat.S_ISFIFO(target.lstat().st_mode):
            raise UsageError(f"{target} exists already; choose another name.")
        with open(os.open(target, os.O_WRONLY | os.O_NONBLOCK | os.O_NOFOLLOW), "wb") as pipe:
            os.set_blocking(pipe.fileno(), True)
            yield pipe
        return
    if not os.access(target.parent, os.W_OK):
        raise UsageError(f"{target.parent} is not a folder that you can write to.")
    draft = target.with_name(draft_name())
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.rename(draft, target)
    finally:
        draft.unlink(missing_ok=True)
