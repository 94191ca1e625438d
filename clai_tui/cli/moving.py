"""Copying and renaming workspaces, and moving them between machines."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from tempfile import TemporaryDirectory
from threading import Thread

import click

from clai_tui.cli.options import json_option
from clai_tui.cli.output import examples, result, say
from clai_tui.cli.session import connect
from clai_tui.cli.workspaces import confirm_policy
from clai_tui.client.connection import Client
from clai_tui.protocol.moving import ExportWorkspace, ForkWorkspace, ImportWorkspace, Moved, RenameWorkspace
from clai_tui.protocol.plain_text import count

_CHUNK = 1 << 16


@click.command(epilog=examples("clai fork web web-trial"))
@click.argument("workspace")
@click.argument("name")
@json_option
def fork(workspace: str, name: str, as_json: bool) -> None:
    """Copy a workspace's settings, files and memory, with schedules paused."""
    moved = _noted(connect().call(ForkWorkspace(workspace, name)))
    result(
        as_json,
        moved,
        f"Forked {workspace} as {moved.workspace}, with {count(moved.files, 'file')}: {moved.path}",
    )


@click.command(epilog=examples("clai rename web shop"))
@click.argument("workspace")
@click.argument("name")
@json_option
def rename(workspace: str, name: str, as_json: bool) -> None:
    """Rename a workspace. Its history, schedules and spending follow."""
    moved = _noted(connect().call(RenameWorkspace(workspace, name)))
    result(as_json, moved, f"Renamed {workspace} to {moved.workspace}: {moved.path}")


@click.command(epilog=examples("clai export web", "clai export web - | ssh ops@web1 clai import -"))
@click.argument("workspace")
@click.argument("file", required=False)
@click.option("--secret-files", is_flag=True, help="Include files that hold one of clai's secrets.")
@json_option
def export(workspace: str, file: str | None, secret_files: bool, as_json: bool) -> None:
    """Pack a workspace with its history and teammates, but no secrets.

    FILE is WORKSPACE.clai.tar.gz by default; - is stdout.
    """
    if file == "-" and (as_json or sys.stdout.isatty()):
        raise click.UsageError("With -, stdout must be a pipe or a file, and cannot take --json.")
    client = connect()
    if file != "-":
        path = os.path.abspath(file or f"{os.path.basename(workspace)}.clai.tar.gz")
        moved = _noted(client.call(ExportWorkspace(workspace, path, secret_files)))
        result(as_json, moved, f"Exported {_contents(moved)} to {path}")
        return
    done: list[bool] = []
    with _pipe(client) as (path, reader, writer):
        copier = Thread(target=_copy, args=(reader, os.dup(sys.stdout.fileno()), done), daemon=True)
        copier.start()
        moved = client.call(ExportWorkspace(workspace, path, secret_files))
        os.close(writer)
        copier.join()
    if not done:
        raise click.ClickException("Not all of the archive could be written to stdout.")
    say(f"Exported {_contents(_noted(moved))}.")


@click.command(
    "import", epilog=examples("clai import web.clai.tar.gz", "clai import - --name web2 < web.tgz")
)
@click.argument("file")
@click.option("--name", help="By default, the name it was exported under.")
@json_option
def import_(file: str, name: str | None, as_json: bool) -> None:
    """Make a workspace from an export; - is stdin.

    Its grants and schedules count only once you confirm them.
    """
    client = connect()
    if file == "-":
        with _pipe(client) as (path, _, writer):
            Thread(target=_copy, args=(os.dup(sys.stdin.fileno()), writer, []), daemon=True).start()
            moved = client.call(ImportWorkspace(path, name))
    else:
        moved = client.call(ImportWorkspace(os.path.abspath(file), name))
    for lack in _noted(moved).missing:
        say(f"! Missing here: {lack}", "yellow")
    confirm_policy(client, moved.workspace)
    result(as_json, moved, f"Imported {_contents(moved)}: {moved.path}")


def _noted(moved: Moved) -> Moved:
    for notice in moved.notices:
        say(f"! {notice}", "yellow")
    return moved


def _contents(moved: Moved) -> str:
    return f"{moved.workspace} ({count(moved.files, 'file')}, {count(moved.runs, 'run')})"


@contextmanager
def _pipe(client: Client) -> Iterator[tuple[str, int, int]]:
    """A named pipe with both ends open, so that the runtime can open either at any moment."""
    with TemporaryDirectory(dir=client.paths.state) as folder:
        os.mkfifo(path := f"{folder}/archive", 0o600)
        os.set_blocking(reader := os.open(path, os.O_RDONLY | os.O_NONBLOCK), True)
        yield path, reader, os.open(path, os.O_WRONLY)


def _copy(source: int, target: int, done: list[bool]) -> None:
    """Closing both ends tells the runtime of the end, or of a reader that has left."""
    with suppress(OSError):
        with open(source, "rb", buffering=0) as reader, open(target, "wb") as writer:
            while data := reader.read(_CHUNK):
                writer.write(data)
        done.append(True)
