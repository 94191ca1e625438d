"""`clai schema`."""

import click

from clai_tui.cli.options import json_option
from clai_tui.cli.output import examples, print_json


@click.command(epilog=examples("clai schema config > config.schema.json", "clai schema workspace"))
@click.argument("file", type=click.Choice(["config", "workspace", "agent"]), default="config")
@json_option
def schema(file: str, as_json: bool) -> None:
    """Print the JSON Schema of a settings file, for your editor.

    The schema covers keys and types; `clai check` also checks what they refer to.
    """
    from clai_tui.config.schema import schema_of

    print_json(schema_of(file))
