"""Completion in the shell. It reads names from disk, and never starts or asks the runtime."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress

import click
from click.shell_completion import CompletionItem, get_completion_class

from clai_tui.cli.output import examples, out
from clai_tui.config.names import is_name
from clai_tui.config.paths import Paths

VARIABLE = "_CLAI_COMPLETE"
_WORKSPACE_FIRST = ("rm", "seen", "star")
"""Commands whose argument is a workspace, by another name."""


class _WorkspaceName(click.types.StringParamType):
    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list[CompletionItem]:
        names = sorted(_workspaces(Paths.from_environment()))
        return [CompletionItem(name) for name in names if name.startswith(incomplete)]


def _workspaces(paths: Paths) -> Iterator[str]:
    """Only valid names, which hold nothing that a shell would act on."""
    with suppress(OSError), os.scandir(paths.workspaces) as entries:
        yield from (entry.name for entry in entries if entry.is_dir() and is_name(entry.name))
    for host in paths.state.glob("hosts/*.json"):  # what each host last said
        with suppress(OSError, ValueError, KeyError):
            names = (card.removeprefix(f"{host.stem}/") for card in json.loads(host.read_bytes())["cards"])
            yield from (f"{host.stem}/{name}" for name in names if is_name(name))


def offer_workspaces(command: click.Command, top: bool = True) -> None:
    for parameter in command.params:
        by_position = top and command.name in _WORKSPACE_FIRST and isinstance(parameter, click.Argument)
        if parameter.name == "workspace" or by_position:
            parameter.type = _WorkspaceName()
    for subcommand in getattr(command, "commands", {}).values():
        offer_workspaces(subcommand, top=False)


@click.command(
    epilog=examples(
        "clai completion bash >> ~/.bashrc",
        "clai completion zsh >> ~/.zshrc    # after compinit",
        "clai completion fish > ~/.config/fish/completions/clai.fish",
    )
)
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the completion script for a shell.

    It completes commands, options and workspace names, and stays right across upgrades.
    """
    script = get_completion_class(shell)
    assert script
    out(script(context.find_root().command, {}, "clai", VARIABLE).source())
