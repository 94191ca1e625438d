"""A workspace's files."""

import codecs
import sys
from pathlib import Path

import click
import msgspec

from clai_tui.cli.options import LIMIT, json_option, workspace_option
from clai_tui.cli.output import examples, out, print_json, result, say, table
from clai_tui.cli.session import connect
from clai_tui.cli.wording import clock
from clai_tui.client.artifacts import download, launch_browser, scope_of, tunnel, upload
from clai_tui.protocol.artifacts import BrowseFiles, FindFiles, RemoveFile, ServeFile, StopServing
from clai_tui.protocol.errors import UsageError
from clai_tui.protocol.plain_text import count


@click.group(
    epilog=examples(
        "clai files ls -w web reports",
        "clai files ls -w web --find '*.csv'",
        "clai files open -w web site/index.html",
        "clai files import -w web ~/sales.csv data/",
    )
)
def files() -> None:
    """List, read, import and remove a workspace's files."""


@files.command()
@workspace_option
@click.argument("folder", default="")
@click.option("--find", metavar="WORDS", help="Search all folders below, by words or a pattern.")
@click.option("-n", "--limit", type=LIMIT, default=100_000, show_default=True, help="How many.")
@json_option
def ls(workspace: str, folder: str, find: str | None, limit: int, as_json: bool) -> None:
    """List a folder."""
    searching = FindFiles(workspace, find or "", folder, limit)
    found = connect().call(searching if find else BrowseFiles(workspace, folder, limit=limit))
    if as_json:
        print_json(found.entries)
    else:
        rows = [
            (
                "" if entry.is_folder else entry.size,
                clock(entry.modified_at),
                entry.path + "/" * entry.is_folder,
            )
            for entry in found.entries
        ]
        table(("BYTES", "MODIFIED", "PATH"), rows, "No file matches." if find else "No files here.")
    if found.total > limit or not found.complete:
        say(f"There may be more than these {len(found.entries):,}.", "yellow")


@files.command()
@workspace_option
@click.argument("path")
@json_option
def cat(workspace: str, path: str, as_json: bool) -> None:
    """Print a file: byte for byte into a pipe or a file, as harmless text on a terminal."""
    if as_json:
        data = b"".join(chunk.data for chunk in download(connect(), workspace, path))
        text = None if b"\0" in data else data.decode("utf-8-sig", "replace")
        print_json({"path": path, "size": len(data), "text": text, "base64": data})
        return
    decoder = codecs.getincrementaldecoder("utf-8-sig")("replace")
    for chunk in download(connect(), workspace, path):
        if not sys.stdout.isatty():
            sys.stdout.buffer.write(chunk.data)
        elif b"\0" in chunk.data:
            raise UsageError(f"{path} holds NUL bytes, so it is binary or UTF-16. Redirect it to a file.")
        else:
            out(decoder.decode(chunk.data), end="")


@files.command("open")
@workspace_option
@click.argument("path")
@click.option("--online", is_flag=True, help="Let the page load from, and send to, HTTPS sites.")
@json_option
def open_(workspace: str, path: str, online: bool, as_json: bool) -> None:
    """Show a page, an image or a PDF in a browser, from a private URL that lasts an hour."""
    served = connect().call(ServeFile(workspace, path, online))
    result(as_json, {**msgspec.to_builtins(served), "tunnel": tunnel(served)}, served.url)
    if not as_json:
        say(f"Until {clock(served.expires_at)}. The page can load {scope_of(served)}.")
        if line := tunnel(served):
            say(f"First, on your own machine: {line}")
        elif sys.stdout.isatty():
            launch_browser(served)


@files.command()
@workspace_option
@click.argument("path", required=False)
@json_option
def close(workspace: str, path: str | None, as_json: bool) -> None:
    """End a file's URL early, or all of the workspace's."""
    closed = connect().call(StopServing(workspace, path))
    result(as_json, {"closed": closed}, f"Closed {count(closed, 'URL')}.")


@files.command("import")
@workspace_option
@click.argument("source", type=click.Path(path_type=Path))
@click.argument("path", default="")
@json_option
def import_(workspace: str, source: Path, path: str, as_json: bool) -> None:
    """Copy a file in, as PATH or into PATH/. It never replaces one."""
    saved = upload(connect(), workspace, source, path)
    result(as_json, saved, f"Imported {saved.path} ({count(saved.size, 'byte')}).")


@files.command()
@workspace_option
@click.argument("path")
@click.option("-y", "--yes", is_flag=True, help="Do not ask.")
@json_option
def rm(workspace: str, path: str, yes: bool, as_json: bool) -> None:
    """Move a file or a folder to the trash."""
    if not yes:
        if not sys.stdin.isatty():
            raise UsageError("There is no terminal to ask on. Add --yes.")
        click.confirm(f"Move {path!r} to the trash?", abort=True, err=True)
    removed = connect().call(RemoveFile(workspace, path))
    result(as_json, removed, f"Moved {removed.path} to {removed.kept_as}")
