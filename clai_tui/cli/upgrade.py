"""`clai upgrade`."""

import os
import sys
from pathlib import Path

import click

from clai_tui.cli.options import json_option
from clai_tui.cli.output import examples, result, say
from clai_tui.client import launch
from clai_tui.config.paths import Paths
from clai_tui.protocol.errors import ClaiError
from clai_tui.protocol.version import VERSION


@click.command(epilog=examples("clai upgrade --check", "clai upgrade", "clai upgrade ~/src/clai"))
@click.argument("source", required=False, type=click.Path(readable=False))
@click.option("--check", is_flag=True, help="Only say whether there is a newer version.")
@click.option("-y", "--yes", is_flag=True, help="Do not ask first.")
@json_option
def upgrade(source: str | None, check: bool, yes: bool, as_json: bool) -> None:
    """Install a newer clai from where this one came.

    That is its git URL, its checkout, or the folder of its wheel or sdist. SOURCE names another. The runtime
    finishes the steps under way, and its runs continue in the new version.
    """
    from importlib.metadata import distribution

    from packaging.version import Version

    from clai_tui.client.upgrade import sources

    say("Looking for a newer version.")
    offer = (
        sources.named_offer(source) if source else sources.recorded_offer(distribution(sources.DISTRIBUTION))
    )
    newer = offer.version > Version(VERSION)
    report = {"installed": VERSION, "available": str(offer.version), "source": offer.url, "newer": newer}
    if not newer:
        words = f"clai {VERSION} is up to date: {offer.url} has {offer.version}."
    elif check:
        words = f"clai {offer.version} is at {offer.url}; this is {VERSION}. `clai upgrade` installs it."
    else:
        say(f"clai {offer.version} is at {offer.url}; this is {VERSION}.")
        if not yes and sys.stdin.isatty():
            click.confirm("Install it?", default=True, abort=True, err=True)
        report["installed"] = _install(offer.url)
        words = f"Upgraded clai from {VERSION} to {report['installed']}."
    result(as_json, report | {"upgraded": newer and not check}, words)


def _install(url: str) -> str:
    """Returns the version that is then installed. Nothing of ours may be imported once the installer runs."""
    import shlex
    import subprocess
    from importlib.metadata import distribution
    from tempfile import TemporaryDirectory

    from clai_tui.client.upgrade.installers import plan
    from clai_tui.client.upgrade.sources import DISTRIBUTION

    paths = Paths.from_environment()
    with TemporaryDirectory() as scratch:
        command, environment = plan(distribution(DISTRIBUTION), url, Path(scratch))
        was_running = launch.greet(paths)
        with launch.handing_over(paths, say):
            say(f"Running {shlex.join(command)}")
            # Elsewhere, the installer would read the settings of whatever project the user is in.
            code = subprocess.run(
                command, env=os.environ | environment, cwd="/", stdout=sys.stderr
            ).returncode
    if code:
        raise ClaiError(f"The installer failed with exit code {code}; its messages are above.")
    if was_running and not launch.greet(paths):
        raise ClaiError("The new version is installed, but its runtime did not start. `clai start` says why.")
    answer = subprocess.run(
        [sys.executable, "-P", "-m", "clai_tui", "--version"], stdout=subprocess.PIPE, text=True
    )
    if answer.returncode or (version := answer.stdout.split()[-1]) == VERSION:
        raise ClaiError("The installer ended well, but the new version is not what runs here.")
    return version
