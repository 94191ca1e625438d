"""What a run changed in its workspace's files, and undoing it."""

import sys
from collections.abc import Iterable
from itertools import groupby

import click

from clai_tui.cli.options import json_option
from clai_tui.cli.output import DIM, examples, out, print_json, say
from clai_tui.cli.session import connect
from clai_tui.protocol.changes import Changes, PathNote, ShowChanges, Undone, UndoRun
from clai_tui.protocol.errors import ClaiError
from clai_tui.protocol.plain_text import count

_LINE_COLOURS = {"+": "green", "-": "red", "@": "cyan", " ": None}
_CHANGE_COLOURS = {"added": "green", "deleted": "red", "modified": None}
_DOUBTFUL = "These changes cannot be told apart from others"


@click.command(
    epilog=examples("clai diff k3v9x2mq", "clai diff k3v9x2mq --names", "clai diff k3v9x2mq src/ README.md")
)
@click.argument("run")
@click.argument("paths", nargs=-1)
@click.option("--names", is_flag=True, help="List the paths only.")
@json_option
def diff(run: str, paths: tuple[str, ...], names: bool, as_json: bool) -> None:
    """Show what a run changed in its workspace's files.

    Its helpers' changes are included. RUN may also be the id of an undo. PATHS are within the workspace.
    """
    changes = connect().call(ShowChanges(run, not names, paths))
    if as_json:
        print_json(changes)
        return
    for file in changes.files:
        if names:
            out(f"{file.change:8}  {file.path}", _CHANGE_COLOURS[file.change])
        for colour, lines in groupby(file.patch.splitlines(), lambda line: _LINE_COLOURS.get(line[:1], DIM)):
            out("\n".join(lines), colour)
    if not changes.files:
        say(f"No changes{' to those paths' if paths else ''} are on record for {run}.")
    _list(_DOUBTFUL, _doubts(changes))
    if changes.undone_by:
        say(f"It was undone by {changes.undone_by}.")
    _say_limits(changes)


@click.command(epilog=examples("clai undo k3v9x2mq", "clai undo k3v9x2mq --yes --json"))
@click.argument("run")
@click.option("-y", "--yes", is_flag=True, help="Also undo changes that cannot be told apart from others.")
@json_option
def undo(run: str, yes: bool, as_json: bool) -> None:
    """Put back the files that a run changed.

    Files that were changed since are left alone. An undo prints its own id: undo that to take it back.
    Exits with 1 if a file could not be written, or was left for want of an answer.
    """
    client = connect()
    changes, answered = client.call(ShowChanges(run, patches=False)), yes
    if not yes and sys.stdin.isatty() and (doubts := _doubts(changes)):
        _list(_DOUBTFUL, doubts)
        yes, answered = click.confirm("Undo these too?", err=True), True
    undone = client.call(UndoRun(run, yes))
    if as_json:
        print_json(undone)
    else:
        _tell(undone, changes)
    if undone.failed or (undone.doubtful and not answered):
        sys.exit(ClaiError.exit_code)


def _tell(undone: Undone, changes: Changes) -> None:
    for path in undone.restored:
        out(f"undone      {path}", "green")
    for path in undone.changed_since:
        out(f"left alone  {path}: changed since", "yellow")
    for note in undone.doubtful:
        out(f"left alone  {note.path}: {note.reason}", "yellow")
    for note in undone.failed:
        out(f"failed      {note.path}: {note.reason}", "red")
    if undone.id:
        out(f"Undid {count(len(undone.restored), 'change')}. To take this back: clai undo {undone.id}")
    elif changes.undone_by:
        out(f"Nothing more was undone. To take the earlier undo back: clai undo {changes.undone_by}")
    else:
        out("Nothing was undone." if changes.files else f"No changes are on record for {undone.run}.")
    if undone.doubtful:
        say(
            f"{_DOUBTFUL}: {len(undone.doubtful):,}. To undo them too: clai undo {undone.run} --yes", "yellow"
        )
    _say_limits(undone)


def _doubts(changes: Changes) -> list[PathNote]:
    return [PathNote(file.path, file.doubt) for file in changes.files if file.doubt]


def _list(title: str, notes: Iterable[PathNote]) -> None:
    if lines := [f"  {note.path}: {note.reason}" for note in notes]:
        say("\n".join([f"{title}:", *lines]), "yellow")


def _say_limits(reply: Changes | Undone) -> None:
    _list("Changed, but not covered", reply.not_covered)
    for warning in reply.warnings:
        say(f"! {warning}", "yellow")
    say(reply.coverage, DIM)
