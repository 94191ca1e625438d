"""`clai secret`."""

import sys

import click

from clai_tui.cli.options import json_option
from clai_tui.cli.output import examples, print_json, result, table
from clai_tui.cli.session import connect
from clai_tui.config.masking import LONGEST_SECRET
from clai_tui.protocol.commands import DeleteSecret, ListSecrets, StoreSecret
from clai_tui.protocol.errors import NotFound, UsageError

# Takes stray arguments so that a key typed there is refused without being printed back.
no_value_argument = click.argument("stray", nargs=-1, metavar="")


def read_secret(what: str, stray: tuple[str, ...] = ()) -> str:
    """From a hidden prompt or stdin. Never from an argument, which every process can read."""
    if stray:
        raise UsageError(f"{what} cannot be an argument. Type it when asked, or pipe it to stdin.")
    if sys.stdin.isatty():
        value: str = click.prompt(what, hide_input=True, err=True)
    else:
        value = sys.stdin.buffer.read(LONGEST_SECRET + 1).decode(errors="surrogateescape")
    if len(value) > LONGEST_SECRET:
        raise UsageError(f"{what} is longer than {LONGEST_SECRET:,} characters.")
    if not value.strip():
        raise UsageError(f"{what} is empty. Type it when asked, or pipe it to stdin.")
    return value.rstrip("\r\n")


@click.group(epilog=examples("gh auth token | clai secret set GH_TOKEN", "clai grant secret GH_TOKEN -w web"))
def secret() -> None:
    """Store secrets for agents, search and notifications."""


@secret.command("set")
@click.argument("name")
@no_value_argument
@json_option
def set_secret(name: str, stray: tuple[str, ...], as_json: bool) -> None:
    """Store a secret from a hidden prompt or stdin."""
    if "=" in name:
        name, stray = name.partition("=")[0], (name,)
    value = read_secret(f"The value of {name}", stray)
    place = connect().call(StoreSecret(name, value))
    result(as_json, {"name": name, "stored_in": place}, f"Stored {name} in {place}")


@secret.command("list")
@json_option
def list_secrets(as_json: bool) -> None:
    """List the names of the stored secrets."""
    names = connect().call(ListSecrets())
    if as_json:
        print_json(names)
    else:
        table(("SECRET",), [(name,) for name in names], "No secrets are stored.")


@secret.command()
@click.argument("name")
@json_option
def rm(name: str, as_json: bool) -> None:
    """Delete a stored secret."""
    client = connect()
    if name not in client.call(ListSecrets()):
        raise NotFound(f'There is no secret "{name}". `clai secret list` names them.')
    client.call(DeleteSecret(name))
    result(as_json, {"name": name}, f"Deleted {name}.")
