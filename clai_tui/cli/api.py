"""`clai api`."""

from typing import get_args

import click

from clai_tui.cli.options import json_option
from clai_tui.cli.output import examples, fields, print_json, result, say, table
from clai_tui.cli.session import CONFIG, connect, mention_switches
from clai_tui.cli.wording import relative
from clai_tui.client.connection import Client
from clai_tui.config.models.api import DEFAULT_PORT, LOOPBACK
from clai_tui.protocol.api import ApiStatus, CreateToken, GetApiStatus, GetOpenapi, ListTokens, RevokeToken
from clai_tui.protocol.commands import Access, Change, EditSettings
from clai_tui.protocol.errors import ClaiError

_LISTEN = ("api", "listen")


@click.group(epilog=examples("clai api listen", "clai api token create ci --scope run", "clai api openapi"))
def api() -> None:
    """Open the HTTP API to scripts and other agents."""


@api.command()
@json_option
def status(as_json: bool) -> None:
    """Show where the API can be reached."""
    _show(connect(), as_json)


@api.command(epilog=examples("clai api listen", "clai api listen 8080", "clai api listen 100.64.0.7:7411"))
@click.argument("address", default=f"{LOOPBACK}:{DEFAULT_PORT}")
@json_option
def listen(address: str, as_json: bool) -> None:
    """Listen on TCP too, by default on 127.0.0.1:7411. Every request there needs a token."""
    client = connect()
    client.call(EditSettings(CONFIG, [Change(_LISTEN, address)]))
    mention_switches(client, "background")
    if _show(client, as_json).problem:
        raise ClaiError("The address is saved, but not open yet. Name another, or use `clai api off`.")


@api.command()
@json_option
def off(as_json: bool) -> None:
    """Close the TCP listener and its connections. The tokens stay."""
    client = connect()
    client.call(EditSettings(CONFIG, [Change(_LISTEN, action="unset")]))
    _show(client, as_json)


@api.command()
@json_option
def openapi(as_json: bool) -> None:
    """Print the OpenAPI description, which is always JSON."""
    print_json(connect().call(GetOpenapi()))


@api.group(epilog=examples("clai api token create grafana", "clai api token revoke grafana"))
def token() -> None:
    """Make, list and revoke the TCP listener's tokens."""


@token.command(epilog=examples('CLAI_TOKEN="$(clai api token create ci --scope run)"'))
@click.argument("name")
@click.option(
    "--scope",
    type=click.Choice(get_args(Access)),
    default="read",
    show_default=True,
    help="read: look. run: also start runs and manage schedules. admin: all that you can do.",
)
@json_option
def create(name: str, scope: Access, as_json: bool) -> None:
    """Make a token and print it, this once."""
    client = connect()
    made = client.call(CreateToken(name, scope))
    result(as_json, made, made.token)
    say(f'Made the {scope} token "{name}". It cannot be shown again.')
    if not client.call(GetApiStatus()).url:
        say("Nothing listens on TCP yet: `clai api listen`.", "yellow")


@token.command("list")
@json_option
def list_tokens(as_json: bool) -> None:
    """List the tokens, with their scopes and last use."""
    tokens = connect().call(ListTokens())
    if as_json:
        print_json(tokens)
        return
    rows = [(t.name, t.scope, relative(t.created_at), relative(t.last_used_at)) for t in tokens]
    table(("TOKEN", "SCOPE", "CREATED", "LAST USED"), rows, "No tokens. `clai api token create` makes one.")


@token.command()
@click.argument("name")
@json_option
def revoke(name: str, as_json: bool) -> None:
    """Revoke a token, and end its open streams."""
    result(as_json, connect().call(RevokeToken(name)), f"Revoked {name}.")


def _show(client: Client, as_json: bool) -> ApiStatus:
    now = client.call(GetApiStatus())
    if as_json:
        print_json(now)
    else:
        listener = now.url or ("not open" if now.problem else "off")
        fields([("Socket", now.socket), ("TCP", listener), ("Tokens", now.tokens)])
    if now.problem:
        say(f"! {now.problem}", "yellow")
    if now.beyond_loopback:
        say("! Other machines can connect, and tokens cross the network unencrypted.", "yellow")
    if now.url and not now.tokens:
        say("Every request needs a token: `clai api token create NAME`.")
    return now
