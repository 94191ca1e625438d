"""`clai schedule`."""

import sys
from datetime import datetime
from typing import Any

import click

from clai_tui.cli.options import DEFAULT_WORKSPACE, json_option, workspace_filter, workspace_option
from clai_tui.cli.output import examples, out, print_json, result, say, table
from clai_tui.cli.session import connect, edit_workspace, mention_problems, mention_switches
from clai_tui.cli.webhooks import webhook
from clai_tui.cli.wording import relative
from clai_tui.client.connection import Client
from clai_tui.protocol import commands
from clai_tui.protocol.commands import Change
from clai_tui.protocol.errors import NotFound, UsageError
from clai_tui.protocol.fleet import ScheduleInfo, SchedulePreview
from clai_tui.protocol.hosts import ListHosts, host_of


@click.group(
    epilog=examples(
        'clai schedule add -w web errors 15m "Look into new 5xx errors."',
        'clai schedule preview "0 9 * * 1-5" --tz Europe/Berlin',
        "clai schedule run -w web errors",
        "clai schedule pause --all",
    )
)
def schedule() -> None:
    """Run agents at set times, or when something changes."""


schedule.add_command(webhook)


@schedule.command("list")
@workspace_filter
@json_option
def list_schedules(workspace: str | None, as_json: bool) -> None:
    """List schedules, with their last and next runs."""
    client = connect()
    _print_schedules(client, client.call(commands.ListSchedules(workspace)), workspace, as_json)


@schedule.command(
    epilog=examples(
        'clai schedule add -w web digest weekdays "Summarise yesterday\'s traffic."',
        'clai schedule add -w web disk 5m "Find what is growing." --check "df -h /var"',
        'clai schedule add -w web tidy "0 3 * * *" --command "./tidy.sh"',
        "clai schedule add -w web intake --watch 'incoming/*.csv' \"Import the new files.\"",
    )
)
@click.argument("name")
@click.argument("words", nargs=-1, metavar="[WHEN] [PROMPT]")
@workspace_option
@click.option("--every", "--cron", "--at", "when", metavar="WHEN", help="WHEN, as an option.")
@click.option("--watch", multiple=True, metavar="PATH", help="Fire when these files change. Repeatable.")
@click.option("--after", metavar="WORKSPACE[/SCHEDULE]", help="Fire when that finishes a run.")
@click.option("--webhook", is_flag=True, help="Fire on deliveries; `clai schedule webhook` gives the URL.")
@click.option("--prompt", help="PROMPT, as an option.")
@click.option("--check", metavar="COMMAND", help="Wake the model only when this command's result changes.")
@click.option("--command", metavar="COMMAND", help="Run this command alone, with no model.")
@click.option("--pipeline", metavar="NAME", help="Run this pipeline, with PROMPT as its input.")
@click.option("-a", "--agent", metavar="NAME", help="A teammate, instead of the main agent.")
@click.option("-m", "--model", metavar="PROVIDER:MODEL", help="Instead of the agent's model.")
@click.option("--timeout", metavar="DURATION", help="Each run's deadline, such as 20m.")
@click.option("--continue-chat", is_flag=True, help="Run in the main chat, not with fresh context.")
@click.option("--locked", is_flag=True, help="Agents may only switch it on and off.")
@click.option("-y", "--yes", is_flag=True, help="Do not ask on a terminal.")
@json_option
def add(
    name: str, words: tuple[str, ...], workspace: str, when: str | None, yes: bool, as_json: bool, **keys: Any
) -> None:
    """Preview a schedule, then save it.

    WHEN is an interval (15m), a cron expression ("0 9 * * 1-5"), a time (2030-01-31T09:00) or a preset:
    hourly, daily, midnight, weekdays, mondays, monthly. Leave it out with --watch, --after or --webhook.
    """
    from clai_tui.config.timing import parse_when

    unused = list(words)
    if when is None and not (keys["watch"] or keys["after"] or keys["webhook"]):
        if not unused:
            raise click.UsageError("Say when it runs: give WHEN, --watch, --after or --webhook.")
        when = unused.pop(0)
    if unused and not keys["prompt"]:
        keys["prompt"] = unused.pop(0)
    if unused:
        raise click.UsageError(f"Unexpected argument {unused[0]!r}. Put quotes around WHEN and PROMPT.")
    if not (keys["prompt"] or keys["command"] or keys["pipeline"]):
        raise click.UsageError("Say what it does: give PROMPT, --command or --pipeline.")
    try:
        timing = {} if when is None else parse_when(when)
    except ValueError as error:
        raise UsageError(f"{error}.") from error

    if keys["after"] and (host := host_of(workspace)):
        keys["after"] = keys["after"].removeprefix(f"{host}/")
    client = connect()
    if name in _written(client, workspace):
        raise UsageError(f'{workspace} already has a schedule "{name}". `clai schedule rm` removes it.')
    if when:
        coming = client.call(commands.PreviewSchedule(when, workspace=workspace))
        if not coming.times:
            raise UsageError(f"{when} has already passed.")
        say("\n  ".join([coming.words, *_readable_times(coming)]))
    if not yes and sys.stdin.isatty():
        click.confirm("Save this schedule?", default=True, abort=True, err=True)
    settings = timing | {key: keys[key] for key in sorted(keys, key=lambda key: key != "prompt") if keys[key]}
    edit_workspace(client, workspace, Change(("schedules", name), settings))
    saved = next((each for each in client.call(commands.ListSchedules(workspace)) if each.name == name), None)
    mention_problems(client)
    mention_switches(client, workspace=workspace)
    if keys["webhook"]:
        say(f"For its URL and secret: clai schedule webhook -w {workspace} {name}")
    result(as_json, saved, f"Scheduled {name} in {workspace}.")


@schedule.command()
@click.argument("name")
@workspace_option
@json_option
def rm(name: str, workspace: str, as_json: bool) -> None:
    """Remove a schedule. Its past runs stay."""
    client = connect()
    if name not in (written := _written(client, workspace)):
        raise NotFound(f'{workspace} has no schedule "{name}". It has: {", ".join(written) or "none"}.')
    edit_workspace(client, workspace, Change(("schedules", name), action="unset"))
    result(as_json, {"workspace": workspace, "name": name}, f"Removed the schedule {name} from {workspace}.")


def _switch(paused: bool, help: str) -> None:
    verb = "pause" if paused else "resume"

    @schedule.command(verb, help=help)
    @click.argument("name", required=False)
    @click.option("-w", "--workspace", metavar="NAME", help="The workspace.")
    @click.option(
        "--all", "everything", is_flag=True, help="All on this machine, or with -w the workspace's."
    )
    @click.option("--host", metavar="NAME", help="With --all: those of this host instead.")
    @json_option
    def switch(
        name: str | None, workspace: str | None, everything: bool, host: str | None, as_json: bool
    ) -> None:
        if everything == bool(name):
            raise click.UsageError("Give either a schedule's NAME or --all.")
        where = workspace or (DEFAULT_WORKSPACE if name else None)
        if host and where:
            raise click.UsageError("--host goes with --all alone. A host's workspace is -w HOST/NAME.")
        client = connect()
        changed = Client(client.paths, host).call(commands.PauseSchedules(paused, where, name))
        _print_schedules(client, changed, f"{host}/" if host else where, as_json)
        for other in () if where or host else client.call(ListHosts()):
            say(f"! {other.name} is as it was: clai schedule {verb} --all --host {other.name}", "yellow")


_switch(True, "Pause one schedule, or all of them.")
_switch(False, "Resume one schedule, or all of them.")


@schedule.command()
@click.argument("name")
@workspace_option
@json_option
def run(name: str, workspace: str, as_json: bool) -> None:
    """Fire a schedule as if due, check included, and print the run's id at once."""
    fired = connect().call(commands.FireSchedule(workspace, name))
    if fired.error:
        say(f"Run {fired.id} {fired.status}: {fired.error}", "yellow")
    result(as_json, fired, fired.id)


@schedule.command()
@click.argument("when")
@click.option("--tz", metavar="ZONE", help="By default the workspace's timezone, or the machine's.")
@click.option("-w", "--workspace", metavar="NAME", help="Use this workspace's timezone.")
@click.option("--after", type=datetime.fromisoformat, metavar="ISO", help="Start from this time, not now.")
@click.option("-n", "count", type=click.IntRange(1, 1000), default=5, show_default=True, help="How many.")
@json_option
def preview(
    when: str, tz: str | None, workspace: str | None, after: datetime | None, count: int, as_json: bool
) -> None:
    """Show when an interval, a cron expression or a preset would fire."""
    coming = connect().call(commands.PreviewSchedule(when, tz, workspace, after, count))
    if as_json:
        print_json(coming.times)
    else:
        out("\n  ".join([coming.words, *_readable_times(coming)]))


def _written(client: Client, workspace: str) -> list[str]:
    settings = client.call(commands.GetSettings(commands.SettingsFile("workspace", workspace)))
    return list(settings.get("schedules", {}))


def _readable_times(coming: SchedulePreview) -> list[str]:
    return [f"{datetime.fromisoformat(time):%a %Y-%m-%d %H:%M %z}" for time in coming.times]


def _print_schedules(
    client: Client, schedules: list[ScheduleInfo], workspace: str | None, as_json: bool
) -> None:
    mention_problems(client)
    mention_switches(client, workspace=workspace)
    if as_json:
        print_json(schedules)
        return
    rows = [
        (
            *(each.workspace, f"{each.name} (locked)" if each.locked else each.name),
            "broken" if each.problem else "on" if each.enabled else "paused",
            *(each.when, relative(each.next_run_at), relative(each.last_run_at), each.last_outcome),
            each.problem or (f"Paused: {each.paused_reason}" if each.paused_reason else each.prompt),
        )
        for each in schedules
    ]
    headers = ("WORKSPACE", "SCHEDULE", "STATE", "WHEN", "NEXT RUN", "LAST RUN", "OUTCOME", "PROMPT")
    table(headers, rows, "No schedules. `clai schedule add` makes one.")
