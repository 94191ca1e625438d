"""`clai terminal`."""

import os
import signal
import sys
from contextlib import suppress
from typing import NoReturn

import click

from clai_tui.cli.options import workspace_option
from clai_tui.cli.output import examples, say
from clai_tui.cli.session import CONFIG, connect
from clai_tui.client.connection import Client
from clai_tui.client.terminal.approvals import Approvals
from clai_tui.client.terminal.loaded import SHELL, Loaded, loaded_by
from clai_tui.client.terminal.opening import Opening, Program
from clai_tui.config.models.hosts import HostSettings
from clai_tui.config.ssh import clai_over_ssh
from clai_tui.protocol.commands import GetSettings, ListAgents
from clai_tui.protocol.errors import ClaiError
from clai_tui.protocol.hosts import host_of
from clai_tui.protocol.plain_text import count, exact


@click.command(
    epilog=examples(
        "clai terminal -w web", "clai terminal -w web claude", "clai terminal -w web codex -- resume --last"
    )
)
@click.argument("name", metavar="[CLI]", default=SHELL)
@click.argument("arguments", metavar="[-- ARG...]", nargs=-1)
@workspace_option
@click.option("--pause-on-error", is_flag=True, hidden=True)
def terminal(name: str, arguments: tuple[str, ...], workspace: str, pause_on_error: bool) -> None:
    """Open your own coding CLI or shell in a workspace.

    CLI is claude, codex, opencode, gemini, grok or shell (the default). It gets the workspace's memory,
    schedules and MCP servers as tools. It runs with your rights, outside the sandbox, so the settings, hooks
    and plugins that it would load there are shown first.
    """
    try:
        _open(workspace, name, arguments)
    except ClaiError as error:
        if not pause_on_error:
            raise
        say(str(error), "red")
        click.pause("Press a key to go back.", err=True)  # the UI is about to cover it
        sys.exit(error.exit_code)


def _open(workspace: str, name: str, arguments: tuple[str, ...]) -> None:
    client = connect()
    if host := host_of(workspace):
        _open_on_host(client, host, workspace.partition("/")[2], name, arguments)
    opening, approvals = Opening(client, workspace), Approvals(client.paths)
    program = opening.program(name)
    try:
        # Again after each yes: an agent may have written while the question was open.
        while files := approvals.missing(loaded_by(program.kind, opening.folder)):
            _ask(program, files, approvals)
        command, environment = opening.command(program)
        if program.kind == SHELL:
            say(
                f"Your shell in {workspace}, with your own rights. `exit` leaves it.\n"
                f"Its tools: clai recall -w {workspace}, clai schedule, clai mcp call. "
                f"As an MCP server: clai mcp serve -w {workspace}"
            )
        os.chdir(opening.folder)
        for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored_by_python, signal.SIG_DFL)
        os.execve(program.path, [*command, *arguments], environment)
    except OSError as error:
        raise ClaiError(f"Cannot open {program.name}: {error}") from error


def _open_on_host(
    client: Client, host: str, workspace: str, name: str, arguments: tuple[str, ...]
) -> NoReturn:
    """That machine's clai asks about the workspace's files."""
    client.call(ListAgents(f"{host}/{workspace}"))  # says so if either is unknown or out of reach
    table = client.call(GetSettings(CONFIG, as_written=True))["hosts"][host]
    there = ("terminal", "--pause-on-error", f"--workspace={workspace}", "--", name, *arguments)
    try:
        os.execvp("ssh", clai_over_ssh(HostSettings(**table), *there, terminal=True))
    except OSError as error:
        raise ClaiError(f"Cannot run ssh: {error.strerror}.") from error


def _ask(program: Program, files: list[Loaded], approvals: Approvals) -> None:
    titles = [_title(file, approvals) for file in files]
    asking = sys.stdin.isatty() and sys.stderr.isatty()
    for file, title in zip(files, titles, strict=True) if asking else ():
        say(f"\n{title}", "yellow")
        lines = file.text.replace("\r\n", "\n").expandtabs(4).split("\n")
        # Without blank lines, which could push the rest off the screen.
        say("\n".join(f"{n:>4} | {exact(line)}" for n, line in enumerate(lines, 1) if line.strip(" ")))
    say(
        f"\n{program.title} runs with your rights, outside the sandbox, and would load "
        f"{count(len(files), 'file')} that an agent may have written:",
        "yellow",
    )
    say("\n".join(f"  {title}" for title in titles))
    if not asking:
        raise ClaiError("Nothing was opened. Run this in a terminal, to read and approve them.")
    with suppress(click.Abort):
        if click.confirm("Trust them, and open it?", err=True):
            approvals.add(files)
            return
    raise ClaiError("Nothing was opened.")


def _title(file: Loaded, approvals: Approvals) -> str:
    state = "changed since you approved it" if approvals.had_another(file) else "new"
    title = f"{file.path} ({'; '.join(filter(None, (state, file.remark)))})"
    return exact(title).replace("\n", "\\n")
