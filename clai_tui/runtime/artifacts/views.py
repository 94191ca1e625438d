"""A file in its natural form, a page at a time."""

import codecs
import os
import subprocess
from collections.abc import Collection
from contextlib import ExitStack
from io import BytesIO
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from msgspec.structs import replace

from clai_tui.protocol.artifacts import CHUNK_BYTES, FileChunk, FileView, Kind, Picture, ViewFile
from clai_tui.protocol.errors import Forbidden
from clai_tui.protocol.fleet import FilePreview
from clai_tui.protocol.plain_text import one_line
from clai_tui.runtime.artifacts import convert
from clai_tui.runtime.artifacts.reach import explained, locate, open_file, version_of
from clai_tui.sandbox.cell import StartFailed
from clai_tui.sandbox.own_programs import confined
from clai_tui.sandbox.sandbox import Sandbox

PREVIEW_BYTES = 200_000
PAGE_BYTES = 128_000
_LONGEST_WHOLE_LINE = 16_000
_DUMPED_BYTES = 512
_KINDS: dict[Kind, tuple[str, ...]] = {
    "markdown": (".md", ".markdown"),
    "json": (".json", ".geojson", ".ipynb", ".har"),
    "table": (".csv", ".tsv"),
    "html": (".html", ".htm"),
    "image": (".png", ".jpg", ".jpeg", ".gif", ".webp", ".bmp", ".ico"),
}
_LARGEST_CONVERTED = {"json": 16_000_000, "html": 8_000_000, "image": 100_000_000}
_INHERITED = ("PYTHON", "LD_LIBRARY_PATH", "HOME")
_NAMES = {"json": "indented", "html": "shown as text", "image": "shown as an image"}


class _Unconverted(Exception):
    """Its text says why."""


def preview(folder: Path, path: str) -> FilePreview:
    with explained(path), open_file(folder, locate(folder, path)) as file:
        size, start = os.fstat(file.fileno()).st_size, file.read(PREVIEW_BYTES)
    truncated = size > len(start)
    decoder = codecs.getincrementaldecoder("utf-8-sig")("replace")
    text = None if b"\0" in start else decoder.decode(start, final=not truncated)
    return FilePreview(path, size, text, truncated)


def read(folder: Path, path: str, offset: int, withheld: Collection[str] = ()) -> FileChunk:
    """Bytes cannot be masked without damage, so a chunk with any part of a `withheld` text is refused."""
    secrets = list(map(os.fsencode, withheld))
    margin = max(map(len, secrets), default=0)
    before = min(offset, margin)
    with explained(path), open_file(folder, located := locate(folder, path)) as file:
        status = os.fstat(file.fileno())
        data = os.pread(file.fileno(), before + CHUNK_BYTES + margin, offset - before)
    if any(secret in data for secret in secrets):
        raise Forbidden('That file holds a secret, so its bytes need the scope "admin". Use view_file.')
    return FileChunk(located, data[before : before + CHUNK_BYTES], status.st_size, version_of(status))


def view(sandbox: Sandbox, folder: Path, wanted: ViewFile) -> FileView:
    suffix = "" if wanted.source else PurePosixPath(wanted.path).suffix.lower()
    kind: Kind = next((kind for kind, suffixes in _KINDS.items() if suffix in suffixes), "text")
    with explained(wanted.path), open_file(folder, locate(folder, wanted.path)) as file:
        shown = FileView(path=wanted.path, size=os.fstat(file.fileno()).st_size, kind=kind)
        if kind in _LARGEST_CONVERTED and shown.size:
            try:
                return _converted(sandbox, file, shown, wanted)
            except (_Unconverted, StartFailed) as reason:
                shown = replace(shown, kind="text", note=f"Not {_NAMES[kind]}: {one_line(str(reason))}.")
        start = os.pread(file.fileno(), _LONGEST_WHOLE_LINE, 0)
        if b"\0" in start:
            note = f"{shown.note} It holds NUL bytes: a binary file, or text saved as UTF-16.".strip()
            return replace(shown, kind="binary", text=_dump(start[:_DUMPED_BYTES]), note=note)
        shown = _paged(file, shown, wanted.page)
    if kind == "table" and shown.page:
        shown = replace(shown, header=start.splitlines()[0].decode("utf-8-sig", "replace"))
    if "\ufffd" in shown.text and not shown.note:
        shown = replace(shown, note="\ufffd stands for bytes that are not UTF-8.")
    return shown


def _converted(sandbox: Sandbox, file: BinaryIO, shown: FileView, wanted: ViewFile) -> FileView:
    if shown.size > (largest := _LARGEST_CONVERTED[shown.kind]):
        raise _Unconverted(f"it is over {largest // 10**6} MB")
    size = (str(wanted.width), str(wanted.height))
    try:
        with ExitStack() as stack:
            launch = confined(sandbox, convert.__name__, stack)
            done = subprocess.run(
                [*launch.arguments, shown.kind, *size],
                input=file.read(largest),  # not the open file, which /proc would let it open again to write
                capture_output=True,
                timeout=convert.SECONDS,
                cwd="/",
                env={name: value for name, value in os.environ.items() if name.startswith(_INHERITED)},
                pass_fds=launch.descriptors,
            )
    except subprocess.TimeoutExpired:
        raise _Unconverted(f"it took over {convert.SECONDS} seconds") from None
    if done.returncode:
        raise _Unconverted(
            done.stderr.decode(errors="replace").strip().rpartition("\n")[2] or "it is damaged"
        )
    if shown.kind != "image":
        return _paged(BytesIO(done.stdout), shown, wanted.page)
    heading, _, pixels = done.stdout.partition(b"\n")
    width, height, about = heading.decode().split(" ", 2)
    return replace(shown, picture=Picture(int(width), int(height), pixels), note=about)


def _paged(file: BinaryIO, shown: FileView, page: int) -> FileView:
    size = file.seek(0, os.SEEK_END)
    last = max(size - 1, 0) // PAGE_BYTES
    last -= bool(last) and _page_start(file, last) >= size
    page = min(page, last)
    start, end = _page_start(file, page), _page_start(file, page + 1)
    file.seek(start)
    return replace(
        shown, text=file.read(end - start).decode("utf-8-sig", "replace"), page=page, pages=last + 1
    )


def _page_start(file: BinaryIO, page: int) -> int:
    """At the next line, or in a very long one at the next character. No earlier page has to be read."""
    if not page:
        return 0
    position = file.seek(page * PAGE_BYTES)
    ahead = file.read(_LONGEST_WHOLE_LINE)
    if after_line := ahead.find(b"\n") + 1:
        return position + after_line
    return position + next((n for n, byte in enumerate(ahead[:4]) if byte & 0xC0 != 0x80), len(ahead[:3]))


def _dump(data: bytes) -> str:
    rows = ((start, data[start : start + 16]) for start in range(0, len(data), 16))
    return "\n".join(
        f"{start:04x}  {row.hex(' '):47}  {''.join(chr(byte) if 32 <= byte < 127 else '.' for byte in row)}"
        for start, row in rows
    )
