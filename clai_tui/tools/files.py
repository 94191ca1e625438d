"""`read_file`, and the list of all file tools."""

import io
import os
from typing import Annotated, Any, BinaryIO

from msgspec import Meta

from clai_tui.config.masking import StreamMasker
from clai_tui.protocol.messages import LARGEST_IMAGE, Image
from clai_tui.sandbox.access import Level
from clai_tui.sandbox.sandbox import Sandbox
from clai_tui.tools.base import Arguments, Output, Tool, ToolError
from clai_tui.tools.files_search import Glob, Grep
from clai_tui.tools.files_view import FileTool, FileView
from clai_tui.tools.files_write import EditFile, WriteFile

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
