"""Making, listing and removing workspaces."""

import sys

import click

from clai_tui.cli.grants import absolute, full_path
from clai_tui.cli.inbox import operator
from clai_tui.cli.options import json_option
from clai_tui.cli.output import examples, out, print_json, result, say, table
from clai_tui.cli.session import UNSANDBOXED, connect, mention_problems, mention_stale_hosts, mention_switches
from clai_tui.cli.wording import money, relative, request_card
from clai_tui.client.connection import Client
from clai_tui.config.presets import CLI_PRESETS
from clai_tui.protocol import commands
from clai_tui.protocol.coding_clis import FindCodingClis
from clai_tui.protocol.errors import NotFound
from clai_tui.protocol.hosts import host_of
from clai_tui.protocol.library import ListTemplates, WorkspaceTemplate
from clai_tui.protocol.overview import ListRemovedWorkspaces, RestoreWorkspace, StarWorkspace
from clai_tui.protocol.plain_text import count, dollars, one_line


@click.command(
    epilog=examples(
        'clai new web --read /var/log/nginx --instructions "Keep the web servers healthy."',
        "clai new shop --dir ~/src/shop",
        "clai new nginx --template log-watch --set logs=/var/log/nginx",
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
@click.option("-t", "--template", metavar="NAME", help="Start from this; `clai templates` lists them.")
@click.option("--set", "answers", multiple=True, metavar="KEY=VALUE", help="Answer the template. Repeatable.")
@json_option
def new(
    name: str,
    folder: str | None,
    title: str | None,
    model: str | None,
    instructions: str | None,
    read: tuple[str, ...],
    write: tuple[str, ...],
    template: str | None,
    answers: tuple[str, ...],
    as_json: bool,
) -> None:
    """Make a workspace, or adopt a folder as one."""
    folder = folder and (full_path(folder, name))
    grants = tuple(absolute(path, name) for path in read), tuple(absolute(path, name) for path in write)
    client = connect()
    given = dict(map(key_and_value, answers))
    offered = client.beside(name).call(ListTemplates()).workspaces if template else []
    if chosen := next((each for each in offered if each.name == template), None):
        given = _completed(chosen, given, name)
    card = client.call(
        commands.CreateWorkspace(name, folder, title, model, instructions, *grants, template, given)
    )
    if chosen:
        say(f"{_pace(chosen)} `clai schedule list -w {name}` shows its next run.")
        mention_switches(client, workspace=name)
    if folder and confirm_policy(client, name):
        card = next(each for each in client.call(commands.ListWorkspaces()) if each.name == name)
    if card.state == "broken":
        say(card.headline, "red")
    result(as_json, card, f"{'Adopted' if folder else 'Created'} {card.name}: {card.folder}")
    if not (model or as_json or host_of(name)):
        _offer_coding_clis(client)


def _offer_coding_clis(client: Client) -> None:
    kinds = {provider.kind for provider in client.call(commands.ListProviders())}
    if unused := [o.preset for o in client.call(FindCodingClis()) if CLI_PRESETS[o.preset] not in kinds]:
        say(f"Installed coding CLIs can be its agents ({', '.join(unused)}): clai provider add {unused[0]}")


@click.command(epilog=examples("clai new shop --template repo-review --set repo=~/src/shop"))
@json_option
def templates(as_json: bool) -> None:
    """List the templates for `clai new`, and what each asks for."""
    offered = connect().call(ListTemplates()).workspaces
    if as_json:
        print_json(offered)
        return
    for template in offered:
        out(f"{template.name}\n  {template.description}\n  {_pace(template)}")
        for question in template.asks:
            default = "" if question.default is None else f" (default: {question.default})"
            out(f"  --set {question.key + '=...':13}{question.text}{default}")


@click.command(epilog=examples("clai ls", "clai ls --json | jq -r '.[].name'"))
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
            *(
                f"{card.state} (stale)" if card.stale_since else card.state,
                "yes" if card.needs_attention else "",
            ),
            *(relative(card.last_run_at), relative(card.next_run_at)),
            *(money(card.today), card.headline),
        )
        for card in cards
    ]
    headers = ("WORKSPACE", "STATE", "FLAGGED", "LAST RUN", "NEXT RUN", "TODAY", "LATEST")
    table(headers, rows, "No workspaces yet. `clai new NAME` makes one.")


@click.command(epilog=examples("clai seen web", "clai seen --all"))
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
        names = tuple(
            card.name for card in cards if (card.unread or card.needs_attention) and not card.stale_since
        )
        mention_stale_hosts(client)
    for name in names:
        client.call(commands.MarkSeen(name))
    cards = [card for card in client.call(commands.ListWorkspaces()) if card.name in names]
    for card in cards:
        if card.needs_attention:
            say(f"! {card.name} still needs you: {card.headline}", "yellow")
    result(as_json, cards, f"Marked {count(len(cards), 'workspace')} as seen.")


@click.command(epilog=examples("clai rm web", "clai restore web"))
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


@click.command(epilog=examples("clai star web", "clai star web --off"))
@click.argument("name")
@click.option("--off", is_flag=True, help="Take its star away.")
@json_option
def star(name: str, off: bool, as_json: bool) -> None:
    """Star a workspace, to list it earlier in the Fleet."""
    connect().call(StarWorkspace(name, not off))
    result(as_json, {"workspace": name, "starred": not off}, f"{'Unstarred' if off else 'Starred'} {name}.")


@click.command(epilog=examples("clai restore", "clai restore web"))
@click.argument("name", required=False)
@json_option
def restore(name: str | None, as_json: bool) -> None:
    """Bring a removed workspace back, or list those that can be.

    Its files, settings and history return. Grants and schedules count once you confirm them.
    """
    client = connect()
    removed = client.beside(name).call(ListRemovedWorkspaces())
    if name is not None:
        if not (last := next((each for each in removed if each.name == name), None)):
            raise NotFound(
                f'No workspace "{name[:80]}" is in the trash. `clai restore` lists those that are.'
            )
        card = client.beside(name).call(RestoreWorkspace(last.id))
        if confirm_policy(client, name):
            card = next(each for each in client.call(commands.ListWorkspaces()) if each.name == name)
        result(as_json, card, f"Restored {name}: {card.folder}")
    elif as_json:
        print_json(removed)
    else:
        rows = [(each.name, relative(each.at), each.folder) for each in removed]
        table(("WORKSPACE", "REMOVED", "FILES"), rows, "No workspace is in the trash.")


def key_and_value(typed: str) -> tuple[str, str]:
    key, equals, value = typed.partition("=")
    if not equals:
        raise click.UsageError(f'Write KEY=VALUE, not "{typed}".')
    return key.strip(), value


def _pace(template: WorkspaceTemplate) -> str:
    cap = (
        ""
        if template.day_usd is None
        else f" It asks before spending over {dollars(template.day_usd)} a day."
    )
    return f"Runs: {template.runs}.{cap}"


def _completed(template: WorkspaceTemplate, given: dict[str, str], workspace: str) -> dict[str, str]:
    answers = dict(given)
    for question in template.asks:
        if question.key not in answers and sys.stdin.isatty():
            answers[question.key] = click.prompt(
                one_line(question.text), question.default and one_line(question.default, 1000), err=True
            )
        if question.kind == "path" and answers.get(question.key):
            answers[question.key] = full_path(answers[question.key], workspace)
    return answers


def confirm_policy(client: Client, workspace: str) -> bool:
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
