"""Starting, stopping and looking at the runtime."""

import socket
import sys

import click

from clai_tui.cli.options import json_option
from clai_tui.cli.output import examples, fields, out, print_json, result, say
from clai_tui.cli.session import connect, mention_problems, mention_switches
from clai_tui.cli.wording import clock, money, relative, spending
from clai_tui.client import launch
from clai_tui.client.connection import Client, Disconnected, NotRunning
from clai_tui.config.paths import Paths
from clai_tui.protocol.commands import GetStatus
from clai_tui.protocol.errors import ClaiError
from clai_tui.protocol.plain_text import count
from clai_tui.protocol.version import VERSION, is_older

_SHORT_STATUS_SECONDS = 2


@click.command(epilog=examples("clai start"))
@json_option
def start(as_json: bool) -> None:
    """Start the runtime in the background, unless it is running."""
    client = connect()
    mention_problems(client)
    mention_switches(client)
    state = client.call(GetStatus())
    result(as_json, state, f"The runtime is running (pid {state.pid}).")


@click.command(epilog=examples("clai stop", "clai stop --now"))
@click.option("--now", is_flag=True, help="Interrupt the steps under way, instead of letting them finish.")
@json_option
def stop(now: bool, as_json: bool) -> None:
    """Stop the runtime, and return once its process has gone.

    Unfinished runs continue at the next start.
    """
    stopped = launch.stop(Paths.from_environment(), say, now)
    result(as_json, {"stopped": stopped}, "Stopped." if stopped else "The runtime is not running.")


@click.command(epilog=examples("clai status", "tmux set -g status-right '#(clai status --short)'"))
@click.option("--short", is_flag=True, help="One short line of ASCII, for a tmux status line or a prompt.")
@json_option
def status(short: bool, as_json: bool) -> None:
    """Show the runtime's state, without starting it.

    Exits with 1 if it is not running.
    """
    paths = Paths.from_environment()
    if short and not as_json:
        _print_short_status(paths)
        return
    try:
        state = Client(paths).call(GetStatus())
    except NotRunning, Disconnected:
        words = "is starting or stopping" if launch.is_busy(paths) else "is not running"
        result(as_json, {"pid": None}, f"The runtime {words}.")
        sys.exit(ClaiError.exit_code)
    if is_older(state.version, VERSION):
        say(
            f"! This clai is version {VERSION}. `clai start` has the runtime restart when it is idle.",
            "yellow",
        )
    if as_json:
        print_json(state)
        return
    fields(
        [
            ("runtime", f"version {state.version}, pid {state.pid}, since {clock(state.started_at)}"),
            ("agents", "" if state.enabled else "switched off"),
            ("model", state.default_model or "no default"),
            ("workspaces", f"{state.workspaces} ({state.attention} flagged)"),
            ("work", f"{state.running} running, {state.waiting} waiting for a person"),
            ("today", spending(state.today)),
            (
                "scheduler",
                f"last tick {relative(state.last_tick_at)}" if state.last_tick_at else "no tick yet",
            ),
            ("log", paths.log),
            ("problems", "\n".join(state.problems)),
        ]
    )


def _print_short_status(paths: Paths) -> None:
    socket.setdefaulttimeout(_SHORT_STATUS_SECONDS)
    try:
        state = Client(paths).call(GetStatus())
    except ClaiError as error:
        out("clai: stopped" if isinstance(error, NotRunning) else "clai: no answer")
        sys.exit(ClaiError.exit_code)
    counts = {"waiting": state.waiting, "flagged": state.attention, "running": state.running}
    parts = [f"{number} {words}" for words, number in counts.items() if number]
    if state.problems:
        parts.append(count(len(state.problems), "problem"))
    if not state.enabled or state.schedules_paused:
        parts.append("paused" if state.enabled else "off")
    spent = [money(state.today)] if state.today.cost_usd else []
    out(f"clai: {', '.join([*(parts or ['idle']), *spent])}")
