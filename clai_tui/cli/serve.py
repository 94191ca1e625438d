"""`clai serve`: the one command that imports the server side."""

import json
import os
import time
from typing import TextIO

import click

from clai_tui.cli.output import examples
from clai_tui.config.paths import Paths
from clai_tui.protocol.errors import UsageError


@click.command(epilog=examples("CLAI_HOME=/srv/clai clai serve"))
@click.option(
    "--environment", type=click.File(), help="Set the variables in this JSON file first, as the service does."
)
def serve(environment: TextIO | None) -> None:
    """Run the runtime in the foreground."""
    if environment:
        try:
            os.environ.update(json.load(environment))
        except (ValueError, TypeError) as error:
            raise UsageError(f"{environment.name} is not a JSON object of strings: {error}") from error
        time.tzset()
    from clai_tui.server import main

    main.serve(Paths.from_environment())
