"""Options that many commands share."""

import click

DEFAULT_WORKSPACE = "default"
LIMIT = click.IntRange(1, 100_000)

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
workspace_filter = click.option("-w", "--workspace", metavar="NAME", help="Only this workspace.")
workspace_option = click.option(
    "-w", "--workspace", metavar="NAME", default=DEFAULT_WORKSPACE, show_default=True, help="The workspace."
)
