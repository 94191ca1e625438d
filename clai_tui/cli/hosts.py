"""`clai host` and `clai move`."""

import os
import sys
from contextlib import suppress

import click

from clai_tui.cli.options import json_option
from clai_tui.cli.output import DIM, examples, print_json, result, say, table
from clai_tui.cli.progress import call_with_ticks
from clai_tui.cli.session import connect
from clai_tui.cli.wording import relative
from clai_tui.client.connection import Client, Disconnected, NotRunning
from clai_tui.protocol import hosts
from clai_tui.protocol.errors import ClaiError, Unavailable
from clai_tui.protocol.moving import Moved
from clai_tui.protocol.plain_text import count
from clai_tui.protocol.version import VERSION

_PROGRESS_SECONDS = 2
_RESTART_GRACE_SECONDS = 1


@click.group(
    epilog=examples("clai host add web1 ops@web1.example.com", 'clai run -w web1/site "Any errors?"')
)
def host() -> None:
    """Show other machines' workspaces here, as HOST/workspace."""


@host.command(epilog=examples("clai host add web1 ops@web1", "clai host add lab ssh://me@10.0.0.5:2222"))
@click.argument("name")
@click.argument("destination")
@click.option("--clai", "program", default="clai", metavar="PATH", help="Where clai is on that machine.")
@click.option("--offline", is_flag=True, help="Save it without testing the connection.")
@json_option
def add(name: str, destination: str, program: str, offline: bool, as_json: bool) -> None:
    """Add a machine that `ssh DESTINATION` reaches without asking anything."""
    added = connect().call(hosts.AddHost(name, destination, program, offline, _agent()))
    result(as_json, added, f"Added {name}." if offline else f"Added {_described(added)}")


@host.command("list", epilog=examples("clai host list --json"))
@json_option
def list_(as_json: bool) -> None:
    """List the hosts, and why any is stale."""
    found = connect().call(hosts.ListHosts())
    if as_json:
        print_json(found)
        return
    rows = [(h.name, h.state, h.version, h.workspaces, relative(h.stale_since), h.ssh) for h in found]
    headers = ("HOST", "STATE", "VERSION", "WORKSPACES", "LAST SEEN", "SSH")
    table(headers, rows, "No hosts yet. `clai host add NAME user@box` adds one.")
    for each in found:
        if each.problem:
            say(f"! {each.name}: {each.problem}", "yellow")


@host.command("connect", epilog=examples("clai host connect web1"))
@click.argument("name")
@json_option
def connect_(name: str, as_json: bool) -> None:
    """Try a host now, with this shell's ssh agent, and start its runtime."""
    reached = connect().call(hosts.ConnectHost(name, _agent()))
    result(as_json, reached, f"Connected to {_described(reached)}")


@host.command(epilog=examples("clai host rm web1"))
@click.argument("name")
@json_option
def rm(name: str, as_json: bool) -> None:
    """Take a host out of the Fleet. Its work goes on."""
    connect().call(hosts.RemoveHost(name))
    result(as_json, {"removed": name}, f"Removed {name}. Its workspaces go on without this machine.")


@host.command(hidden=True)
@click.option("--start", is_flag=True)
def bridge(start: bool) -> None:
    """What another machine's runtime runs here, over ssh."""
    from clai_tui.client import launch
    from clai_tui.client.bridge import Bridge
    from clai_tui.config.paths import Paths

    paths = Paths.from_environment()
    try:
        launch.connect(paths, say) if start else launch.reconnect(paths, say, _RESTART_GRACE_SECONDS)
    except launch.Stopped:
        raise ClaiError(
            "Its runtime is stopped. `clai host connect NAME`, or `clai start` there, starts it."
        ) from None
    Bridge(paths, sys.stdin.buffer, sys.stdout.buffer).serve()
    os._exit(0)  # a relay may be in the middle of a write that nobody reads


@click.command(
    epilog=examples(
        "clai move site web1", "clai move web1/site local", "clai move", "clai move site --cancel"
    )
)
@click.argument("workspace", required=False)
@click.argument("to", metavar="[HOST]", required=False)
@click.option("--name", help="Its name there; by default the same.")
@click.option("--secret-files", is_flag=True, help="Include files that hold one of clai's secrets.")
@click.option("--cancel", is_flag=True, help="Turn back a move that was cut short.")
@click.option("--force", is_flag=True, help="With --cancel: even if a machine cannot be asked.")
@json_option
def move(
    workspace: str | None,
    to: str | None,
    name: str | None,
    secret_files: bool,
    cancel: bool,
    force: bool,
    as_json: bool,
) -> None:
    """Move a workspace to a host, or to `local`.

    It stands still meanwhile, so its schedules are never live on both machines. They start again once you
    confirm its grants. A move that is cut short goes on by itself; with no arguments, list those.
    """
    if cancel != bool(workspace and not to) or (force and not cancel):
        raise click.UsageError("Give WORKSPACE HOST, or WORKSPACE --cancel, or nothing.")
    client = connect()
    if not workspace:
        _list_moves(client, as_json)
    elif not to:
        client.call(hosts.CancelMove(workspace, force))
        result(as_json, {"cancelled": workspace}, f"The move of {workspace} is cancelled.")
    else:
        from clai_tui.cli.workspaces import confirm_policy

        moved = _with_progress(client, hosts.MoveWorkspace(workspace, to, name, secret_files))
        for notice in (*moved.notices, *(f"Missing there: {lack}" for lack in moved.missing)):
            say(f"! {notice}", "yellow")
        try:
            confirm_policy(client, moved.workspace)
        except Unavailable as error:
            say(f"! {error} Its grants and schedules wait in the inbox.", "yellow")
        amounts = f"{count(moved.files, 'file')}, {count(moved.runs, 'run')}"
        result(as_json, moved, f"Moved {workspace} to {moved.workspace} ({amounts}).")


def _list_moves(client: Client, as_json: bool) -> None:
    moves = client.call(hosts.ListMoves())
    if as_json:
        print_json(moves)
    else:
        rows = [(each.workspace, each.to, each.step, each.problem) for each in moves]
        table(("WORKSPACE", "TO", "STEP", "WAITS BECAUSE"), rows, "No move is under way.")


def _with_progress(client: Client, command: hosts.MoveWorkspace) -> Moved:
    def tell() -> None:
        with suppress(NotRunning, Disconnected):  # the outcome tells
            for each in client.call(hosts.ListMoves()) if sys.stderr.isatty() else ():
                if each.workspace == command.workspace:
                    copied = f"{each.step}: {each.copied >> 20:,} of {each.size >> 20:,} MB"
                    say(copied if each.size else "packing", DIM)

    try:
        return call_with_ticks(client, command, _PROGRESS_SECONDS, tell)
    except Disconnected:
        raise ClaiError("The runtime went away. The move goes on when it starts again.") from None
    except KeyboardInterrupt:
        say(f"The move goes on. To turn it back: clai move {command.workspace} --cancel", "yellow")
        raise


def _agent() -> str | None:
    return os.environ.get("SSH_AUTH_SOCK")


def _described(info: hosts.HostInfo) -> str:
    other = "" if info.version == VERSION else f" It has clai {info.version}, and this is {VERSION}."
    return f"{info.name}, with {count(info.workspaces, 'workspace')}.{other}"
