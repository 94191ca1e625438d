"""Measures clai beside its peers, and prints a Markdown table. NAMES are contestants and scenarios; without
any of a kind, all of that kind run.
"""

import json
import os
import platform
import subprocess
import sys
import time
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from benchmarks.peers import report
from benchmarks.peers.arena import PATH, isolated
from benchmarks.peers.contestants import CHECKOUT, CONTESTANTS, version
from benchmarks.peers.floors import FLOOR, PYTHON
from benchmarks.peers.scenarios import HEATS, SCENARIOS, SHORT

EVERYONE = [*CONTESTANTS, FLOOR]


def heat(name, scenarios, plan):
    """Yields each sample as it is taken."""
    with TemporaryDirectory(prefix="clai-peers", ignore_cleanup_errors=True) as home:
        command = [sys.executable, "-m", "benchmarks.peers.heat", home, name, json.dumps(plan), *scenarios]
        env = {"PATH": PATH, "LANG": "C.UTF-8"}
        with subprocess.Popen(isolated(command), env=env, cwd=CHECKOUT, stdout=subprocess.PIPE) as process:
            try:
                yield from map(json.loads, process.stdout)
                code = process.wait()
            finally:
                process.kill()
    if code:
        yield {"scenario": " ".join(scenarios), "way": "harness", "error": f"exit code {code}"}


def machine():
    python = subprocess.check_output([PYTHON, "--version"], text=True).strip()
    return f"{os.cpu_count()} cores ({platform.machine()}), load {os.getloadavg()[0]:.1f}, {python}"


def measure(names, plan, file):
    versions = {peer: version(peer) for peer in report.PEER_TITLES}
    results = {"machine": machine(), "versions": versions, "plan": plan, "samples": []}
    contestants = [name for name in EVERYONE if name in names] or EVERYONE
    chosen = SCENARIOS.keys() & names or SCENARIOS
    heats = ([run.__name__ for run in runs if run.__name__ in chosen] for runs in HEATS)
    for scenarios, name in product(filter(None, heats), contestants):
        for sample in heat(name, scenarios, plan):
            figures = (
                f"{metric} {report.number(value)}" for metric, value in sample.get("figures", {}).items()
            )
            outcome = ", ".join(figures) or f"{sample['scenario']} failed: {sample['error']}"
            click.echo(f"{time.strftime('%X')} {name} ({sample['way']}): {outcome}", err=True)
            results["samples"].append({"contestant": name, **sample})
            file.write_text(json.dumps(results, indent=1) + "\n")


def size(name, default, text, least=1):
    return click.option(name, type=click.IntRange(least), default=default, show_default=True, help=text)


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice([*EVERYONE, *SCENARIOS]))
@size("--rounds", 5, "Most rounds of a measurement; the median counts.")
@size("--seconds", 5, "No further round starts once a measurement has taken this long.")
@size("--chunks", 20_000, "Length of the long reply.", least=SHORT + 1)
@size("--steps", 50, "Shell steps in one run.")
@size("--streams", 50, "Conversations at once.")
@click.option(
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    default=".peers/results",
    show_default=True,
    help="The folder for peers.json, peers.md and peers.svg.",
)
@click.option("--redraw", is_flag=True, help="Measure nothing: make the table and chart from peers.json.")
def main(names, output, redraw, **plan):
    raw = output / "peers.json"
    if not redraw:
        output.mkdir(parents=True, exist_ok=True)
        raw.unlink(missing_ok=True)
        measure(names, plan, raw)
    if not raw.exists():
        raise click.UsageError(f"There are no results in {raw}.")
    results = json.loads(raw.read_text())
    (output / "peers.md").write_text(table := report.markdown(results))
    click.echo(table)
    if rows := list(report.standings(results)):
        from benchmarks.peers import chart

        chart.draw(rows, output / "peers.svg")
    if any("error" in sample and sample["contestant"].startswith("clai") for sample in results["samples"]):
        raise click.ClickException("clai did not do all of the work.")


main()
