"""`clai recall` and `clai memory`."""

import sys
from textwrap import indent

import click

from clai_tui.cli.options import LIMIT, json_option, workspace_filter, workspace_option
from clai_tui.cli.output import DIM, examples, fields, out, print_json, result, say, table
from clai_tui.cli.progress import call_with_ticks
from clai_tui.cli.session import connect, edit_workspace
from clai_tui.cli.wording import clock
from clai_tui.client.connection import Client
from clai_tui.protocol import memory as notes
from clai_tui.protocol.commands import Change
from clai_tui.protocol.errors import UsageError
from clai_tui.protocol.plain_text import count, one_line, storable

_POLL_SECONDS = 0.2
_UNDER_WAY = {
    "indexing": "Indexing notes",
    "downloading": "Downloading the embedding model",
    "loading": "Loading the embedding model",
    "embedding": "Embedding passages",
}
_note_argument = click.argument("path", metavar="NOTE")


@click.command(
    epilog=examples('clai recall -w web "the backup script"', "clai recall -n 10 errors yesterday")
)
@click.argument("query", nargs=-1, required=True)
@workspace_option
@click.option("-n", "--limit", type=click.IntRange(1, 1000), default=5, show_default=True, metavar="N")
@json_option
def recall(query: tuple[str, ...], workspace: str, limit: int, as_json: bool) -> None:
    """Search a workspace's memory, best first.

    A run with QUERY as its prompt would get the first few, but none that is marked as a weak match.
    """
    found = connect().call(notes.Recall(storable(" ".join(query)), workspace, limit))
    if as_json:
        print_json(found)
        return
    for note in found:
        source = note.path if note.workspace == workspace else f"{note.workspace}:{note.path}"
        weak = "" if note.relevant else "  (weak match)"
        out(f"{one_line(source, 1000)}  {note.score:.2f}  {clock(note.date)}{weak}", "cyan")
        out(indent(note.excerpt.strip(), "  ") + "\n")
    if not found:
        say("No note matches.")


@click.group(
    epilog=examples(
        "clai memory list -w web",
        'clai memory add -w web "Deploys go out on Tuesdays."',
        "clai memory share -w web ops",
        "clai memory sync",
    )
)
def memory() -> None:
    """List, add, share and index notes."""


@memory.command("list")
@workspace_option
@click.option("-n", "--limit", type=LIMIT, default=50, show_default=True, metavar="N")
@json_option
def list_notes(workspace: str, limit: int, as_json: bool) -> None:
    """List a workspace's notes, newest first."""
    page = connect().call(notes.ListNotes(workspace, limit=limit))
    if as_json:
        print_json(page.notes)
        return
    rows = [(clock(note.date), note.path, one_line(note.excerpt or note.title)) for note in page.notes]
    table(("DATE", "NOTE", "TEXT"), rows, f"{workspace} has no notes yet.")
    if page.total > len(rows):
        say(f"{len(rows):,} of {page.total:,}. -n shows more.", DIM)


@memory.command()
@_note_argument
@workspace_option
@json_option
def show(path: str, workspace: str, as_json: bool) -> None:
    """Print a note."""
    note = connect().call(notes.ShowNote(workspace, storable(path)))
    result(as_json, note, note.text.rstrip())


@memory.command()
@click.argument("text", nargs=-1, required=True)
@workspace_option
@json_option
def add(text: tuple[str, ...], workspace: str, as_json: bool) -> None:
    """Keep a lasting fact. With `-`, read it from standard input."""
    typed = storable(" ".join(text))
    if typed == "-":
        try:
            typed = sys.stdin.buffer.read().decode("utf-8-sig")
        except UnicodeError:
            raise UsageError("The input is not UTF-8 text.") from None
    if len(typed) > notes.LONGEST_FACT:
        raise UsageError(f"A fact holds {notes.LONGEST_FACT:,} characters at most. Save it under memory/.")
    note = connect().call(notes.AddNote(workspace, typed))
    result(as_json, note, f"Remembered in {note.path}.")


@memory.command()
@_note_argument
@workspace_option
@click.option("--forever", is_flag=True, help="Keep no copy, and delete its earlier versions too.")
@json_option
def rm(path: str, workspace: str, forever: bool, as_json: bool) -> None:
    """Forget a note. A copy stays in memory/.history/."""
    removed = connect().call(notes.RemoveNote(workspace, storable(path), forever))
    kept = f" It is kept as {removed.kept_as}." if removed.kept_as else ""
    result(as_json, removed, f"Removed {removed.path}.{kept}")


@memory.command()
@click.argument("pool")
@workspace_option
@json_option
def share(pool: str, workspace: str, as_json: bool) -> None:
    """Join a pool, whose workspaces recall all of each other's notes."""
    _edit_pools(workspace, Change(("memory", "pools"), pool, "add"), as_json)


@memory.command()
@click.argument("pool")
@workspace_option
@json_option
def unshare(pool: str, workspace: str, as_json: bool) -> None:
    """Leave a pool."""
    if pool not in (pools := connect().call(notes.ShowMemory(workspace)).pools):
        raise UsageError(f'{workspace} is not in the pool "{pool}". Its pools: {", ".join(pools) or "none"}.')
    _edit_pools(workspace, Change(("memory", "pools"), pool, "remove"), as_json)


@memory.command()
@workspace_filter
@json_option
def sync(workspace: str | None, as_json: bool) -> None:
    """Return once the index matches the files."""
    _sync(notes.SyncMemory(workspace), as_json)


@memory.command()
@workspace_filter
@json_option
def rebuild(workspace: str | None, as_json: bool) -> None:
    """Make the index again from the files."""
    _sync(notes.SyncMemory(workspace, rebuild=True), as_json)


@memory.command()
@workspace_option
@json_option
def status(workspace: str, as_json: bool) -> None:
    """Show the settings in effect, and the state of the index."""
    shown = connect().call(notes.ShowMemory(workspace))
    if as_json:
        print_json(shown)
        return
    index = shown.index
    injected = f"up to {count(shown.max_entries, 'note')} and {count(shown.max_tokens, 'token')} a run"
    progress = f" ({index.done / index.total:.0%})" if index.state in _UNDER_WAY and index.total else ""
    fields(
        [
            ("folder", shown.folder),
            ("notes", f"{shown.notes:,}"),
            ("injected", injected if shown.inject else "nothing"),
            ("pools", ", ".join(shown.pools)),
            ("shared with", ", ".join(shown.shared_with)),
            ("model", index.model),
            ("state", index.state + progress),
            ("problem", "\n".join(filter(None, (shown.problem, index.problem)))),
        ]
    )


def _edit_pools(workspace: str, change: Change, as_json: bool) -> None:
    client = connect()
    edit_workspace(client, workspace, change)
    shown = client.call(notes.ShowMemory(workspace))
    others = ", ".join(shown.shared_with) or "no other workspace"
    result(as_json, shown, f"{workspace} shares its memory with {others}.")


def _sync(command: notes.SyncMemory, as_json: bool) -> None:
    client = connect()
    synced = _with_progress(client, command) if sys.stderr.isatty() else client.call(command)
    if as_json:
        print_json(synced)
    else:
        rows = [(each.workspace, each.notes, each.changed, each.removed) for each in synced]
        table(("WORKSPACE", "NOTES", "CHANGED", "REMOVED"), rows, "There are no workspaces.")
    for each in synced:
        for path, cause in each.skipped.items():
            say(one_line(f"! {each.workspace}: {path} is left out: {cause}", 1000), "yellow")
    if problem := client.beside(command.workspace).call(notes.GetIndexStatus()).problem:
        say(f"! Recall is by keywords alone: {problem}", "yellow")


def _with_progress(client: Client, command: notes.SyncMemory) -> list[notes.MemorySync]:
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task, phase = bar.add_task(_UNDER_WAY["indexing"], total=None), "indexing"

        def advance() -> None:
            nonlocal task, phase
            now = client.beside(command.workspace).call(notes.GetIndexStatus())
            if now.state in _UNDER_WAY:
                if now.state != phase:
                    bar.remove_task(task)
                    task, phase = bar.add_task(_UNDER_WAY[now.state], total=None), now.state
                bar.update(task, completed=now.done, total=now.total or None)

        return call_with_ticks(client, command, _POLL_SECONDS, advance)
