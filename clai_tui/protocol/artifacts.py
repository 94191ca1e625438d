"""A workspace's files. Paths are relative to its folder, and none reaches `.clai` or leads outside."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct

from clai_tui.protocol.commands import Command
from clai_tui.protocol.fleet import FileEntry

CHUNK_BYTES = 4 << 20
Position = Annotated[int, Meta(ge=0, le=2**53)]
Pixels = Annotated[int, Meta(ge=1, le=1000)]
Kind = Literal["markdown", "json", "table", "html", "image", "text", "binary"]


class FileRows(Struct, frozen=True):
    entries: list[FileEntry]
    offset: int
    total: int
    complete: bool = True
    """False for a search that stopped at its limit."""


class Picture(Struct, frozen=True):
    width: int
    height: int
    rgba: bytes


class FileView(Struct, frozen=True, kw_only=True):
    path: str
    size: int
    kind: Kind
    text: str = ""
    """JSON is indented, HTML turned into Markdown, and the start of a binary file into a hex dump."""
    page: int = 0
    pages: int = 1
    header: str = ""
    """For a table's later pages, its first line."""
    picture: Picture | None = None
    note: str = ""
    """An image's format and size, or why the file is not in its natural form."""


class FileChunk(Struct, frozen=True):
    path: str
    """With links resolved."""
    data: bytes
    size: int
    version: str
    """Changes whenever the file does."""


class RemovedFile(Struct, frozen=True):
    path: str
    kept_as: str
    """Where it is now, on the runtime's machine."""


class ServedFile(Struct, frozen=True):
    url: str
    port: int
    expires_at: datetime
    folder: str | None
    """What the page can load: this folder, or with None only the files that it names."""
    ssh: str | None = None
    """The host whose loopback the address is on, if not this machine's."""


class BrowseFiles(Command[FileRows], frozen=True):
    """Rows of the file tree with the folders in `opened` unfolded; with `around`, those near that path."""

    access = "read"

    workspace: str
    folder: str = ""
    opened: Annotated[tuple[str, ...], Meta(max_length=10_000)] = ()
    offset: Position = 0
    limit: Annotated[int, Meta(ge=1, le=100_000)] = 200
    around: str | None = None


class FindFiles(Command[FileRows], frozen=True):
    """Files whose path holds every word of the query. A word with `*` or `?` is a pattern for the name."""

    access = "read"

    workspace: str
    query: Annotated[str, Meta(max_length=500)]
    folder: str = ""
    limit: Annotated[int, Meta(ge=1, le=100_000)] = 1000


class ViewFile(Command[FileView], frozen=True):
    """A page of a file in its natural form, or as `source`. An image is scaled to fit `width` by `height`."""

    access = "read"

    workspace: str
    path: str
    page: Position = 0
    source: bool = False
    width: Pixels = 80
    height: Pixels = 48


class ReadFile(Command[FileChunk], frozen=True):
    """Up to 4 MB of a file's bytes."""

    access = "read"

    workspace: str
    path: str
    offset: Position = 0


class UploadPart(Command[str], frozen=True):
    """Start or continue an upload too large for one `SaveFile`, and return its id."""

    data: bytes
    upload: str | None = None
    workspace: str | None = None
    """Needed for a host's workspace."""


class SaveFile(Command[FileEntry], frozen=True):
    """Write the `upload`, then `data`. A `Conflict` unless the file is new or has the version `replaces`."""

    workspace: str
    path: str
    data: bytes
    upload: str | None = None
    replaces: str | None = None


class RemoveFile(Command[RemovedFile], frozen=True):
    """Move a file or a folder to the trash."""

    workspace: str
    path: str


class ServeFile(Command[ServedFile], frozen=True):
    """Show a file to a browser for an hour, on its own loopback port. `online` lets it use HTTPS sites."""

    workspace: str
    path: str
    online: bool = False


class StopServing(Command[int], frozen=True):
    """End the URLs of a workspace's file, or of all its files. Returns how many there were."""

    workspace: str
    path: str | None = None
