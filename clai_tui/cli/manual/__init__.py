"""`clai man`: the manual pages, made from the commands and the settings' types."""

import click

from clai_tui.cli.output import examples, out
from clai_tui.protocol.errors import UsageError


@click.command(epilog=examples("clai man", "clai man clai.toml", "clai man --roff > clai.1"))
@click.argument("page", type=click.Choice(["clai", "clai.toml"]), default="clai")
@click.option("--roff", is_flag=True, help="Print the page's source instead.")
@click.pass_context
def man(context: click.Context, page: str, roff: bool) -> None:
    """Show the manual page of the commands, or of the settings."""
    import shutil
    import subprocess
    from tempfile import NamedTemporaryFile

    from clai_tui.cli.manual.commands_page import commands_page
    from clai_tui.cli.manual.settings_page import settings_page

    source = commands_page(context.find_root().command) if page == "clai" else settings_page()
    if roff:
        out(source, end="")
        return
    if not shutil.which("man"):
        raise UsageError("There is no `man` on PATH. `clai COMMAND --help` and `clai schema` say the same.")
    with NamedTemporaryFile("w", prefix=f"{page}.") as file:
        file.write(source)
        file.flush()
        context.exit(subprocess.run(["man", file.name]).returncode)
