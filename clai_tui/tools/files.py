"""`read_file`, `write_file` and `edit_file`."""

import io
import os
from typing import Annotated, Any, BinaryIO

from msgspec import Meta

from clai_tui.config.masking import MASK, StreamMasker
from clai_tui.protocol.messages import LARGEST_IMAGE, Image
from clai_tui.sandbox.access import Level
from clai_tui.sandbox.sandbox import Sandbox
from clai_tui.tools.base import Arguments, Output, Tool, ToolError
from clai_tui.tools.files_search import Glob, Grep
from clai_tui.tools.files_view import FileTool, FileView

_LARGEST_EDIT = 20 << 20
_BLOCK = 1 << 16


def file_tools(sandbox: Sandbox) -> list[Tool[Any]]:
    return [tool(sandbox) for tool in (ReadFile, WriteFile, EditFile, Glob, Grep)]


class Reading(Arguments, frozen=True):
    path: str
    line: Annotated[int, Meta(description="The first line to read.", ge=1)] = 1
    offset: Annotated[int, Meta(description="Characters to skip from there.", ge=0)] = 0
    limit: Annotated[int, Meta(description="In characters.", ge=1, le=200_000)] = 20_000


class ReadFile(FileTool[Reading]):
    name = "read_file"
    description = "Read a text file, a page at a time, or look at an image."
    arguments = Reading
    concurrent = True

    def work(self, arguments: Reading, view: FileView) -> Output:
        path = view.resolve(arguments.path, Level.READ)
        with view.open(path) as file:
            start, size = file.read(8192), os.fstat(file.fileno()).st_size
            file.seek(0)
            if media_type := Image.media_type_of(start):
                if size > LARGEST_IMAGE:
                    raise ToolError(f"{path} is an image of over 10 MB.")
                return Output(f"{view.shown(path)} ({media_type})", images=(Image(media_type, file.read()),))
            if b"\0" in start:
                raise ToolError(f"{path} is binary ({size:,} bytes). Inspect it with the shell.")
            page = _page(file, arguments, view)
        if len(page) > arguments.limit:
            more = f"line={arguments.line}, offset={arguments.offset + arguments.limit}"
            return Output(f"{page[: arguments.limit]}\n[{size:,} bytes in all; read on with {more}]")
        return Output(page or "[nothing there: the file is empty, or shorter than that]")


def _page(file: BinaryIO, arguments: Reading, view: FileView) -> str:
    """Masked before it is cut, or two pages would give a secret away in halves."""
    lines_to_skip = arguments.line - 1
    while lines_to_skip and (part := file.readline(_BLOCK)):  # one line may be the whole file
        lines_to_skip -= part.endswith(b"\n")
    text = io.TextIOWrapper(file, "utf-8-sig", "replace", newline="")
    masker, page, to_skip = StreamMasker(view.masker), "", arguments.offset
    while len(page) <= arguments.limit:
        block = text.read(_BLOCK)
        masked = masker.feed(block) if block else masker.finish()
        page += masked[to_skip:]
        to_skip = max(0, to_skip - len(masked))
        if not block:
            break
    return page


class Writing(Arguments, frozen=True):
    path: str
    content: str


class WriteFile(FileTool[Writing]):
    name = "write_file"
    description = "Create or replace a file, and any folders it needs."
    arguments = Writing

    def work(self, arguments: Writing, view: FileView) -> Output:
        path, data = view.resolve(arguments.path, Level.WRITE), arguments.content.encode()
        with view.open(path, os.O_RDWR | os.O_CREAT) as file:
            if MASK in arguments.content:
                old = file.read(_LARGEST_EDIT).decode(errors="replace")
                if view.masker.mask(old) != old:
                    raise ToolError(
                        f"That would replace a real secret in the file with {MASK}. Use edit_file."
                    )
            _replace_contents(file, data)
        private = " (private to your sandbox)" if view.access.rule(path).private else ""
        return Output(f"Wrote {len(data):,} bytes to {view.shown(path)}{private}.")


class Editing(Arguments, frozen=True):
    path: str
    old: Annotated[str, Meta(description="Must occur exactly once, unless `all` is set.", min_length=1)]
    new: str
    all: bool = False


class EditFile(FileTool[Editing]):
    name = "edit_file"
    description = "Replace exact text in a file."
    arguments = Editing

    def work(self, arguments: Editing, view: FileView) -> Output:
        path = view.resolve(arguments.path, Level.WRITE)
        old, new = arguments.old.encode(), arguments.new.encode()
        with view.open(path, os.O_RDWR) as file:
            if len(data := file.read(_LARGEST_EDIT + 1)) > _LARGEST_EDIT:
                raise ToolError(f"{path} is over 20 MB. Edit it with the shell.")
            if b"\r" not in old + new and 0 < data.count(b"\r\n") == data.count(b"\n"):
                old, new = old.replace(b"\n", b"\r\n"), new.replace(b"\n", b"\r\n")
            if not (found := data.count(old)):
                raise ToolError(
                    f"`old` is not in {view.shown(path)}. Read the file, and copy the text exactly."
                )
            if found > 1 and not arguments.all:
                raise ToolError(f"`old` occurs {found} times. Give more of the text around it, or set `all`.")
            if len(data) + found * (len(new) - len(old)) > _LARGEST_EDIT:
                raise ToolError(f"That would make {path} over 20 MB. Edit it with the shell.")
            _replace_contents(file, data.replace(old, new))
        return Output(f"Replaced {found} occurrence(s) in {view.shown(path)}.")


def _replace_contents(file: BinaryIO, data: bytes) -> None:
    """In place, since a grant may cover this file alone. The end goes first, so a full disk harms nothing."""
    descriptor = file.fileno()
    size = os.fstat(descriptor).st_size
    try:
        _write_at(descriptor, data[size:], size)
    except OSError:
        os.ftruncate(descriptor, size)
        raise
    _write_at(descriptor, data[:size], 0)
    os.ftruncate(descriptor, len(data))
    os.fsync(descriptor)


def _write_at(descriptor: int, data: bytes, offset: int) -> None:
    while data:
        written = os.pwrite(descriptor, data, offset)
        data, offset = data[written:], offset + written
