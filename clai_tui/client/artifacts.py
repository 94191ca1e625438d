"""Carries files between this machine and a workspace, and tells how to reach a served one."""

import getpass
import os
import shlex
import stat
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from clai_tui.client.connection import Client
from clai_tui.protocol.artifacts import CHUNK_BYTES, FileChunk, ReadFile, SaveFile, ServedFile, UploadPart
from clai_tui.protocol.errors import Conflict, UsageError
from clai_tui.protocol.fleet import FileEntry


def download(client: Client, workspace: str, path: str) -> Iterator[FileChunk]:
    """As much as there was at the start, should the file keep growing."""
    yield (first := client.call(ReadFile(workspace, path)))
    for offset in range(CHUNK_BYTES, first.size, CHUNK_BYTES):
        chunk = client.call(ReadFile(workspace, path, offset))
        if chunk.version != first.version and chunk.size <= first.size:
            raise Conflict(f"{path} changed while it was being read.")
        yield chunk


def upload(client: Client, workspace: str, source: Path, path: str, replaces: str | None = None) -> FileEntry:
    """A `path` that is empty or ends with a slash is the folder to put it in."""
    path += source.name if not path or path.endswith("/") else ""
    try:
        if not stat.S_ISREG(source.stat().st_mode):
            raise UsageError(f"{source} is not a regular file.")
        with source.open("rb") as file:
            parts, data = None, file.read(CHUNK_BYTES)
            while following := file.read(CHUNK_BYTES):
                parts, data = client.call(UploadPart(data, parts, workspace)), following
        path.encode()
    except OSError as error:
        raise UsageError(f"Cannot read {source}: {error.strerror}.") from None
    except ValueError:
        raise UsageError("That name is not usable: it must be UTF-8, without NUL.") from None
    return client.call(SaveFile(workspace, path, data, parts, replaces))


def tunnel(served: ServedFile) -> str | None:
    """For a host's file or in an SSH session, the command that brings the port to the user's own machine."""
    forward = f"{served.port}:127.0.0.1:{served.port}"
    if served.ssh:
        return shlex.join(["ssh", "-N", "-L", forward, served.ssh])
    match os.environ.get("SSH_CONNECTION", "").split():
        case [_, _, host, port]:
            with suppress(OSError):
                host = f"{getpass.getuser()}@{host}"
            return shlex.join(["ssh", "-N", "-L", forward, *(["-p", port] if port != "22" else []), host])
    return None


def launch_browser(served: ServedFile) -> bool:
    """Only on a desktop: elsewhere it would be a text browser, in this terminal."""
    import webbrowser

    desktop = sys.platform == "darwin" or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    return bool(desktop) and not tunnel(served) and webbrowser.open(served.url)


def scope_of(served: ServedFile) -> str:
    return f"the files in {served.folder}/" if served.folder else "only the files that it names"
