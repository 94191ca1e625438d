"""Runs the named scenarios, or all, and prints a Markdown table."""

import os
import platform
from importlib import import_module
from pathlib import Path

import click

from benchmarks.rig import Failed
from clai_tui.protocol.errors import ClaiError

MODULES = [
    import_module(f"benchmarks.{file.stem}") for file in sorted(Path(__file__).parent.glob("[!_]*.py"))
]
SCENARIOS = {name: run for module in MODULES for name, run in getattr(module, "SCENARIOS", {}).items()}


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(SCENARIOS)))
def main(names):
    if platform.system() != "Linux":
        raise click.UsageError("The benchmarks read Linux's process accounting.")
    machine = f"{os.cpu_count()} cores ({platform.machine()}), load {os.getloadavg()[0]:.1f}"
    click.echo(f"{machine}, Python {platform.python_version()}\n")
    click.echo("| Scenario | Measured | Target |\n|---|---|---|")
    failures = []
    for name in names or SCENARIOS:
        try:
            for what, value, unit, target in SCENARIOS[name]():
                goal = f"{target} {unit}{' (missed)' * (value > target)}" if target else ""
                click.echo(f"| {what} | {value:.{2 if value < 20 else 0}f} {unit} | {goal} |")
        except (Failed, ClaiError) as error:
            click.echo(f"| {name} | failed | |")
            failures.append(f"{name}: {error}")
    if failures:
        raise click.ClickException("\n".join(failures))


main()
