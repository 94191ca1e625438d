"""`clai demo`."""

import signal
import sys

import click

from clai_tui.cli.output import examples, say
from clai_tui.protocol.errors import UsageError

BANNER = "Demo: a scripted model, nothing billed. All else is real, and deleted on exit."


@click.command(epilog=examples("clai demo"))
def demo() -> None:
    """Tour a temporary fleet on a scripted model. Needs no key."""
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise UsageError("The demo needs a terminal.")
    from clai_tui.demo.fleet import demo_fleet
    from clai_tui.ui.start import run_ui

    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, lambda number, _: sys.exit(128 + number))  # so that the fleet is removed
    with demo_fleet(say) as paths:
        run_ui(paths, banner=BANNER)
    say("The demo is deleted. Run `clai` to connect a model of your own.")
