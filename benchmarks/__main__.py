"""Runs the named scenarios, or all, and prints a Markdown table."""

import os
import platform
from importlib import import_module
from pathlib import Path

import click

from benchmarks.rig import Detail, Failed
from clai_tui.protocol.errors import ClaiError

MODULES = [
    import_module(f"benchmarks.{file.stem}") for file in sorted(Path(__file__).parent.glob("[!_]*.py"))
]
SCENARIOS = {name: run for module in MODULES for name, run in getattr(module, "SCENARIOS", {}).items()}


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(SCENARIOS)))
@click.option("--all", "details", is_flag=True, help="Print the rows that a summary stands for, too.")
def main(names, details):
    if platform.system() != "Linux":
        raise click.UsageError("The benchmarks read Linux's process accounting.")
    machine = f"{os.cpu_count()} cores ({platform.machine()}), load {os.getloadavg()[0]:.1f}"
    click.echo(f"{machine}, Python {platform.python_version()}\n")
    click.echo("| Scenario | Measured | Target |\n|---|---|---|")
    failures = []
    for name in names or SCENARIOS:
        try:
            rows = (row for row in SCENARIOS[name]() if details or not isinstance(row, Detail))
            for what, value, unit, target in rows:
                goal = f"{target} {unit}{' (missed)' * (value > target)}" if target else ""
                click.echo(f"| {what} | {value:.{2 if value < 20 else 0}f} {unit} | {goal} |")
        except (Failed, ClaiError) as error:
            click.echo(f"| {name} | failed | |")
            failures.append(f"{name}: {error}")
    if failures:
        raise click.ClickException("\n".join(failures))


main()
