"""`clai chat`."""

import sys
from pathlib import Path

import click

from clai_tui.cli.follow import Follower
from clai_tui.cli.options import json_option, workspace_filter, workspace_option
from clai_tui.cli.output import DIM, examples, fields, print_json, result, say, table
from clai_tui.cli.session import connect
from clai_tui.cli.wording import clock, relative
from clai_tui.protocol import chats
from clai_tui.protocol.commands import CancelRun
from clai_tui.protocol.errors import UsageError
from clai_tui.protocol.plain_text import count, printable

current_or_named = click.argument("name", metavar="[CHAT]", required=False)
in_workspace = click.option(
    "-w", "--workspace", metavar="NAME", help="Where to look. Without CHAT, `default` by default."
)


@click.group(
    epilog=examples(
        "clai chat list -w web",
        'clai chat search "502 upstream"',
        'clai run --chat "Slow queries" "And the second index?"',
        "clai chat export -w web -o incident.md",
    )
)
def chat() -> None:
    """List, switch, search, export and summarise chats.

    CHAT is an id, the start of one, or a title. Where it is optional, the workspace's current chat is meant.
    """


@chat.command("list")
@workspace_filter
@click.option("--all", "everything", is_flag=True, help="Also those archived by `max_chats`.")
@json_option
def list_chats(workspace: str | None, everything: bool, as_json: bool) -> None:
    """List chats, last used first. A * marks each workspace's current one."""
    found = connect().call(chats.ListChats(workspace))
    shown = [one for one in found if everything or not one.archived]
    if as_json:
        print_json(shown)
    else:
        rows = [
            (
                c.id + " *" * c.current,
                c.workspace,
                relative(c.used_at),
                _context(c),
                "(archived) " * c.archived + c.title,
            )
            for c in shown
        ]
        table(("CHAT", "WORKSPACE", "USED", "CONTEXT", "TITLE"), rows, "No chats yet. `clai run` starts one.")
    if hidden := len(found) - len(shown):
        say(f"{count(hidden, 'older chat')} archived by max_chats: --all lists them.", DIM)


@chat.command()
@current_or_named
@in_workspace
@json_option
def show(name: str | None, workspace: str | None, as_json: bool) -> None:
    """Show a chat's title, model and use of its context."""
    one = connect().call(chats.ShowChat(name, workspace))
    if as_json:
        print_json(one)
    else:
        facts = {"Chat": one.id, "Title": one.title, "Workspace": one.workspace, "Used": clock(one.used_at)}
        fields([*facts.items(), ("Model", one.model), ("Context", _context(one))])


@chat.command()
@workspace_option
@json_option
def new(workspace: str, as_json: bool) -> None:
    """Let the next message start a new chat."""
    connect().call(chats.NewChat(workspace))
    result(as_json, {"workspace": workspace}, f"The next message to {workspace} starts a new chat.")


@chat.command()
@click.argument("name", metavar="CHAT")
@workspace_filter
@json_option
def switch(name: str, workspace: str | None, as_json: bool) -> None:
    """Make a chat its workspace's current one."""
    one = connect().call(chats.SwitchChat(name, workspace))
    result(as_json, one, f'{one.workspace} is now in "{one.title}".')


@chat.command()
@click.argument("name", metavar="CHAT")
@click.argument("title", nargs=-1, required=True)
@workspace_filter
@json_option
def rename(name: str, title: tuple[str, ...], workspace: str | None, as_json: bool) -> None:
    """Give a chat a title."""
    one = connect().call(chats.RenameChat(" ".join(title), name, workspace))
    result(as_json, one, f'{one.id} is now "{one.title}".')


@chat.command(
    epilog=examples("clai chat search nginx timeout", "clai chat search '\"connection reset\"' -w web")
)
@click.argument("query", nargs=-1, required=True)
@workspace_filter
@click.option("--chat", "name", metavar="CHAT", help="Only this chat.")
@click.option(
    "-n", "--limit", type=click.IntRange(1, 1000), default=20, show_default=True, help="At most so many."
)
@json_option
def search(
    query: tuple[str, ...], workspace: str | None, name: str | None, limit: int, as_json: bool
) -> None:
    """Find titles and messages that hold every word, ignoring case and accents."""
    hits = connect().call(chats.SearchChats(" ".join(query), workspace, name, limit))
    if as_json:
        print_json(hits)
    else:
        rows = [(hit.chat, hit.workspace, relative(hit.at), hit.role or "title", hit.excerpt) for hit in hits]
        table(("CHAT", "WORKSPACE", "WHEN", "IN", "TEXT"), rows, "Nothing has all of these words.")


@chat.command()
@current_or_named
@in_workspace
@click.option(
    "-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="A new file, not stdout."
)
@json_option
def export(name: str | None, workspace: str | None, output: Path | None, as_json: bool) -> None:
    """Print a whole chat as Markdown."""
    text = connect().call(chats.ExportChat(name, workspace))
    if output is None:
        result(as_json, {"markdown": text}, text.removesuffix("\n"))
        return
    try:
        with output.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise UsageError(f"Cannot write {output}: {error.strerror}.") from error
    result(as_json, {"path": str(output)}, f"Wrote {output}")


@chat.command(epilog=examples('clai chat compact -w web --keep "the list of affected hosts"'))
@current_or_named
@in_workspace
@click.option("--keep", metavar="TEXT", default="", help="What the summary must keep.")
@json_option
def compact(name: str | None, workspace: str | None, keep: str, as_json: bool) -> None:
    """Summarise a chat now, and print the summary. The originals stay stored."""
    client = connect()
    run = client.call(chats.CompactChat(name, workspace, keep))
    follower = Follower(client, run.id, steps=True)
    try:
        finished = follower.until_finished()
    except KeyboardInterrupt:
        client.call(CancelRun(run.id))
        raise
    follower.conclude(finished, as_json)


@chat.command()
@click.argument("name", metavar="CHAT")
@workspace_filter
@click.option("-y", "--yes", is_flag=True, help="Do not ask on a terminal.")
@json_option
def rm(name: str, workspace: str | None, yes: bool, as_json: bool) -> None:
    """Delete a chat for good, with its runs."""
    client = connect()
    if not yes and sys.stdin.isatty():
        one = client.call(chats.ShowChat(name, workspace))
        click.confirm(printable(f'Delete "{one.title}" of {one.workspace} for good?'), abort=True, err=True)
        name = one.id
    one = client.call(chats.RemoveChat(name, workspace))
    result(as_json, one, f'Deleted "{one.title}".')


def _context(one: chats.Chat) -> str:
    if one.context_window and one.context_tokens:
        return f"{one.context_tokens / one.context_window:.0%} of {one.context_window:,}"
    return count(one.context_tokens, "token") if one.context_tokens else ""
