"""Making, listing and removing workspaces."""

import os
import sys

import click

from clai_tui.cli.grants import absolute
from clai_tui.cli.inbox import operator
from clai_tui.cli.options import json_option
from clai_tui.cli.output import examples, print_json, result, say, table
from clai_tui.cli.session import UNSANDBOXED, connect, mention_problems
from clai_tui.cli.wording import money, relative, request_card
from clai_tui.client.connection import Client
from clai_tui.protocol import commands
from clai_tui.protocol.plain_text import count


@click.command(
    epilog=examples(
        'clai new web --read /var/log/nginx --instructions "Keep the web servers healthy."',
        "clai new shop --dir ~/src/shop",
    )
)
@click.argument("name")
@click.option(
    "--dir",
    "folder",
    type=click.Path(file_okay=False),
    help="Adopt this folder. Settings found there count only once you confirm them.",
)
@click.option("--title", help="The name on its card.")
@click.option("-m", "--model", metavar="PROVIDER:MODEL", help="By default, default_model.")
@click.option("--instructions", help="What the main agent is for.")
@click.option("--read", multiple=True, metavar="PATH", help="Let the main agent read this. Repeatable.")
@click.option("--write", multiple=True, metavar="PATH", help="Let the main agent change this. Repeatable.")
@json_option
def new(
    name: str,
    folder: str | None,
    title: str | None,
    model: str | None,
    instructions: str | None,
    read: tuple[str, ...],
    write: tuple[str, ...],
    as_json: bool,
) -> None:
    """Make a workspace, or adopt a folder as one."""
    folder = folder and os.path.abspath(os.path.expanduser(folder))
    grants = tuple(map(absolute, read)), tuple(map(absolute, write))
    client = connect()
    card = client.call(commands.CreateWorkspace(name, folder, title, model, instructions, *grants))
    if folder and _confirm_policy(client, name):
        card = next(each for each in client.call(commands.ListWorkspaces()) if each.name == name)
    if card.state == "broken":
        say(card.headline, "red")
    result(as_json, card, f"{'Adopted' if folder else 'Created'} {card.name}: {card.folder}")


@click.command()
@json_option
def ls(as_json: bool) -> None:
    """List the workspaces."""
    client = connect()
    cards = client.call(commands.ListWorkspaces())
    mention_problems(client)
    if as_json:
        print_json(cards)
        return
    rows = [
        (
            f"{card.name} {UNSANDBOXED}" if card.unsandboxed else card.name,
            *(card.state, "yes" if card.needs_attention else ""),
            *(relative(card.last_run_at), relative(card.next_run_at)),
            *(money(card.today), card.headline),
        )
        for card in cards
    ]
    headers = ("WORKSPACE", "STATE", "FLAGGED", "LAST RUN", "NEXT RUN", "TODAY", "LATEST")
    table(headers, rows, "No workspaces yet. `clai new NAME` makes one.")


@click.command()
@click.argument("names", nargs=-1, metavar="[NAME]...")
@click.option("--all", "everything", is_flag=True, help="Every workspace.")
@json_option
def seen(names: tuple[str, ...], everything: bool, as_json: bool) -> None:
    """Clear workspaces' flags, as opening their cards does.

    A waiting request, broken settings or a schedule that clai paused keep a workspace flagged.
    """
    if everything == bool(names):
        raise click.UsageError("Give either a workspace's NAME or --all.")
    client = connect()
    if everything:
        cards = client.call(commands.ListWorkspaces())
        names = tuple(card.name for card in cards if card.unread or card.needs_attention)
    for name in names:
        client.call(commands.MarkSeen(name))
    cards = [card for card in client.call(commands.ListWorkspaces()) if card.name in names]
    for card in cards:
        if card.needs_attention:
            say(f"! {card.name} still needs you: {card.headline}", "yellow")
    result(as_json, cards, f"Marked {count(len(cards), 'workspace')} as seen.")


@click.command()
@click.argument("name")
@click.option("-y", "--yes", is_flag=True, help="Do not ask on a terminal.")
@json_option
def rm(name: str, yes: bool, as_json: bool) -> None:
    """Move a workspace to the trash and cancel its runs.

    An adopted folder stays where it is.
    """
    client = connect()
    if not yes and sys.stdin.isatty():
        client.call(commands.ListAgents(name))  # an unknown name fails before the question
        click.confirm(f"Remove {name} and cancel its runs?", abort=True, err=True)
    files = client.call(commands.RemoveWorkspace(name))
    result(as_json, {"workspace": name, "files": files}, f"Removed {name}. Its files are in {files}")


def _confirm_policy(client: Client, workspace: str) -> bool:
    """Show the rights that the folder's own settings ask for. True if the person granted them."""
    confirmed = False
    for request in client.call(commands.ListRequests(workspace)):
        if request.kind == "policy":
            say(request_card(request, ""), "yellow")
            if sys.stdin.isatty() and click.confirm("Grant all of this?", err=True):
                client.call(commands.Decide(request.id, "approve", operator()))
                confirmed = True
            else:
                say("None of it counts until you approve it.")
    return confirmed
