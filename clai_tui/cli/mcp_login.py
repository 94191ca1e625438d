"""`clai mcp login` and `logout`."""

import sys

import click

from clai_tui.cli.options import json_option
from clai_tui.cli.output import examples, result, say
from clai_tui.cli.session import connect
from clai_tui.protocol.errors import ClaiError
from clai_tui.protocol.mcp_setup import FinishMcpLogin, LogOutOfMcp, StartMcpLogin


@click.command(epilog=examples("clai mcp login linear", "clai mcp login linear --redirect 'http://127...'"))
@click.argument("server")
@click.option("--redirect", metavar="URL", help="Finish a login that an earlier command started.")
@json_option
def login(server: str, redirect: str | None, as_json: bool) -> None:
    """Log in to a remote server, from a browser on any machine.

    It prints an address to open, then reads the one that the browser ends up at. With --json it only prints
    the first; finish with --redirect.
    """
    client = connect()
    if redirect is None and (url := client.call(StartMcpLogin(server))):
        if not as_json:
            say("Open this address in a browser, on any machine:")
        result(as_json, {"server": server, "logged_in": False, "url": url}, url)
        if as_json:
            return
        say("The browser will end up at a page that does not load. Paste that page's address here:")
        if not (redirect := next(filter(str.strip, sys.stdin), None)):
            raise ClaiError(f"Not logged in yet. To finish: clai mcp login {server} --redirect 'ADDRESS'")
    if redirect is not None:
        client.call(FinishMcpLogin(server, redirect))
    result(as_json, {"server": server, "logged_in": True}, f"Logged in to {server}.")


@click.command()
@click.argument("server")
@json_option
def logout(server: str, as_json: bool) -> None:
    """Delete a server's tokens, and revoke them where possible."""
    revoked = connect().call(LogOutOfMcp(server))
    text = f"Logged out of {server}" + (", and revoked its tokens." if revoked else ".")
    result(as_json, {"server": server, "revoked": revoked}, text)
