"""What can be done with one file. Its bytes always travel through the runtime."""

import os
import shutil
import time
from collections.abc import Iterable
from functools import partial
from pathlib import Path, PurePosixPath
from tempfile import mkdtemp
from typing import ClassVar

from rich.text import Text
from textual.binding import BindingType
from textual.widget import Widget
from textual.widgets import Static

from clai_tui.client.artifacts import launch_browser, scope_of, tunnel, upload
from clai_tui.protocol.artifacts import FileChunk, ReadFile, RemoveFile, ServedFile, ServeFile, StopServing
from clai_tui.protocol.errors import ClaiError, Conflict, UsageError
from clai_tui.protocol.fleet import FileEntry
from clai_tui.protocol.plain_text import count, exact
from clai_tui.ui.actions import bindings
from clai_tui.ui.confirm import confirm
from clai_tui.ui.link import Link, in_thread
from clai_tui.ui.look import passage
from clai_tui.ui.settings.form import Field, Form, Values
from clai_tui.ui.window import Window

_LARGEST_COPY = 700_000
"""Terminals drop a longer clipboard sequence."""


async def _whole_text(link: Link, workspace: str, path: str) -> FileChunk:
    chunk = await link.call(ReadFile(workspace, path))
    if chunk.size > len(chunk.data):
        raise UsageError(f"{path} is over 4 MB. `clai files cat` prints it.")
    if b"\0" in chunk.data:
        raise UsageError(f"{path} holds NUL bytes: it is a binary file, or text saved as UTF-16.")
    return chunk


async def copy_file(link: Link, workspace: str, path: str) -> None:
    chunk = await _whole_text(link, workspace, path)
    if chunk.size > _LARGEST_COPY:
        raise UsageError(f"{path} is too large for a terminal's clipboard. `clai files cat` prints it.")
    link.copy(chunk.data.decode("utf-8-sig", "replace"))


def copy_path(link: Link, workspace: str, path: str) -> None:
    if card := link.fleet.cards.get(workspace):
        link.copy(f"{card.folder}/{path}")


async def edit_file(link: Link, workspace: str, path: str) -> None:
    """The editor gets a copy, so it runs nowhere that an agent can leave it settings."""
    chunk, name = await _whole_text(link, workspace, path), PurePosixPath(path)
    if chunk.path != path:
        raise UsageError(f"{path} is a link. Edit {chunk.path} itself.")
    folder = Path(mkdtemp(prefix="clai-edit-"))
    (copy := folder / name.name).write_bytes(chunk.data)
    try:
        await link.edit(copy)
    except ClaiError:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    if copy.exists() and copy.read_bytes() != chunk.data:
        save = partial(upload, link.client, workspace, copy)
        try:
            try:
                await in_thread(partial(save, path, chunk.version))
                link.tell(f"Saved {path}.")
            except Conflict as conflict:
                beside = str(name.with_stem(f"{name.stem[:50]}.edited-{time.strftime('%Y%m%d-%H%M%S')}"))
                await in_thread(partial(save, beside))
                link.tell(f"{conflict}, so your version is saved as {beside}.", failed=True)
        except ClaiError as error:
            raise ClaiError(f"Not saved: {error}. Your version is in {copy}.") from None
    shutil.rmtree(folder, ignore_errors=True)


async def import_file(link: Link, workspace: str, folder: str) -> FileEntry | None:
    async def describe(typed: str) -> str:
        if not os.path.isfile(source := os.path.expanduser(typed)):
            raise UsageError("No such file yet.")
        return count(os.path.getsize(source), "byte")

    async def save(values: Values) -> FileEntry:
        source = Path(os.path.expanduser(values["source"]))
        return await in_thread(partial(upload, link.client, workspace, source, values["path"]))

    fields = [
        Field("source", "The file on this machine", example="~/sales.csv", preview=describe),
        Field(
            "path", "Its name here, or a folder ending in / (optional)", folder and f"{folder}/", "", False
        ),
    ]
    return await link.app.push_screen_wait(
        Form(f"Import a file into {workspace}", fields, save, verb="Import")
    )


async def remove_file(link: Link, workspace: str, path: str) -> bool:
    what = "the folder, with all that is in it" if path.endswith("/") else "the file"
    if not await confirm(link, f"Delete {what}?", f"{exact(path)}\n\nIt moves to clai's trash."):
        return False
    removed = await link.call(RemoveFile(workspace, path))
    link.tell(f"Moved to {removed.kept_as}")
    return True


async def open_in_browser(link: Link, workspace: str, path: str, online: bool) -> None:
    served = await link.call(ServeFile(workspace, path, online))
    link.app.push_screen(BrowserLink(link, StopServing(workspace, path), served, online))
    await in_thread(partial(launch_browser, served))


class BrowserLink(Window[None]):
    BINDINGS: ClassVar[list[BindingType]] = bindings("Browser link")
    DEFAULT_CLASSES = "dialog"
    DEFAULT_CSS = "BrowserLink.dialog > #frame { width: 100; }"

    def __init__(self, link: Link, stop: StopServing, served: ServedFile, online: bool) -> None:
        super().__init__(f"{stop.path} in a browser")
        self._link = link
        self._stop = stop
        self._served = served
        self._online = online

    def contents(self) -> Iterable[Widget]:
        served, parts = self._served, []
        if command := tunnel(served):
            parts += [passage("On your own machine, run", "muted"), passage(command, "bold"), Text()]
        parts += [passage("Then open" if command else "Open", "muted"), passage(served.url, "key"), Text()]
        reach = "It may use HTTPS sites." if self._online else "Requests to other sites are blocked."
        until = self._link.clock.when(served.expires_at)
        parts.append(
            passage(f"It works until {until}. The page can load {scope_of(served)}. {reach}", "muted")
        )
        yield Static(Text("\n").join(parts))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "copy_tunnel" or tunnel(self._served) is not None

    def action_copy_url(self) -> None:
        self._link.copy(self._served.url)

    def action_copy_tunnel(self) -> None:
        self._link.copy(tunnel(self._served) or "")

    def action_stop(self) -> None:
        self._link.send(self._stop, "The URL no longer works.")
        self.dismiss(None)
