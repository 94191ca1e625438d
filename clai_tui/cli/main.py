"""The `clai` command. A subcommand's module is imported only when it is used."""

import gc
import sys
from importlib import import_module
from keyword import iskeyword

import click

from clai_tui.cli.output import examples, say, share_examples
from clai_tui.config.paths import Paths
from clai_tui.protocol.errors import ClaiError, UsageError
from clai_tui.protocol.version import VERSION

INTERRUPTED = 130

# For each section of the help: the modules, and the commands that each defines.
_SECTIONS = {
    "Runs": {
        "run": "run",
        "runs": "runs show wait cancel",
        "watch": "watch",
        "chats": "chat",
        "tasks": "task",
        "queue": "queue",
        "pipelines": "pipeline",
    },
    "Inbox": {"inbox": "inbox approve deny answer"},
    "Workspaces": {
        "workspaces": "new templates ls seen star rm restore",
        "moving": "fork rename export import",
        "agents": "agent",
        "terminal": "terminal",
        "grants": "grant revoke",
        "schedules": "schedule",
    },
    "Other machines": {"hosts": "host move"},
    "Models and keys": {"providers": "provider", "secrets": "secret"},
    "Memory and files": {"memory": "recall memory", "artifacts": "files", "changes": "diff undo"},
    "Tools and the API": {"skills": "skill", "mcp": "mcp", "api": "api"},
    "Records": {"records": "usage audit backup"},
    "The runtime": {"runtime": "start stop status", "serve": "serve", "service": "service"},
    "Checks and a tour": {"health": "check doctor notify", "demo": "demo"},
    "This installation": {
        "upgrade": "upgrade",
        "completion": "completion",
        "schema": "schema",
        "manual": "man",
    },
}
_MODULES = {
    command: module
    for section in _SECTIONS.values()
    for module, commands in section.items()
    for command in commands.split()
}


def _load(name: str) -> click.Command:
    attribute = f"{name}_" if iskeyword(name) else name
    command: click.Command = getattr(import_module(f"clai_tui.cli.{_MODULES[name]}"), attribute)
    share_examples(command, f"clai {name}")
    return command


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in _MODULES:
            command = _load(cmd_name)
            if ctx.resilient_parsing:  # the shell is completing
                from clai_tui.cli.completion import offer_workspaces

                offer_workspaces(command)
            return command
        from clai_tui.config.errors import closest

        if not ctx.resilient_parsing and (close := closest(cmd_name, _MODULES)):
            ctx.fail(f"No such command {cmd_name!r}. Did you mean {close!r}?")
        return None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, section in _SECTIONS.items():
            names = " ".join(section.values()).split()
            with formatter.section(title):
                formatter.write_dl([(f"{name:8}", _load(name).get_short_help_str(66)) for name in names])

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            sys.exit(INTERRUPTED)


@click.group(
    cls=_LazyGroup,
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog=examples(
        "clai demo",
        "clai provider add ollama",
        "clai new web --read /var/log/nginx",
        'clai schedule add -w web errors 15m "Look into new 5xx errors."',
    ),
)
@click.version_option(VERSION, prog_name="clai", message="%(prog)s %(version)s")
@click.pass_context
def clai(context: click.Context) -> None:
    """Run teams of AI agents on your own machine. With no command, open the Fleet.

    Exit codes: 0 done, 1 the work failed, 2 wrong usage or configuration.
    """
    gc.freeze()
    gc.enable()
    if context.invoked_subcommand is None:
        if not (sys.stdin.isatty() and sys.stdout.isatty()):
            raise UsageError("The Fleet needs a terminal. `clai --help` lists the commands for scripts.")
        from clai_tui.ui.start import run_ui

        run_ui(Paths.from_environment())


def main() -> None:
    try:
        clai(prog_name="clai")
    except ClaiError as error:
        say(f"Error: {error}", "red")
        sys.exit(error.exit_code)
    except OSError as error:
        say(f"Error: {error}", "red")
        sys.exit(ClaiError.exit_code)
