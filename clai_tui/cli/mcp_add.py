"""The ways to add an MCP server: by hand, from the catalog, or from another client's JSON."""

import os
import re
import shlex
import sys
from typing import Any, BinaryIO

import click

from clai_tui.cli.grants import absolute
from clai_tui.cli.mcp_wording import show_saved
from clai_tui.cli.options import json_option
from clai_tui.cli.output import examples, print_json, say, table
from clai_tui.cli.secrets import read_secret
from clai_tui.cli.session import connect
from clai_tui.config.mcp_pasted import LARGEST_PASTE
from clai_tui.protocol.errors import ClaiError, UsageError
from clai_tui.protocol.mcp_setup import (
    AddMcpServer,
    ImportMcpServers,
    InstallMcpServer,
    ListMcpCatalog,
    McpSaved,
    McpValue,
)

_replace_option = click.option("--replace", is_flag=True, help="Overwrite a server of the same name.")


@click.command(
    epilog=examples(
        "clai mcp add files -- npx -y @modelcontextprotocol/server-filesystem /srv/docs",
        "clai mcp add tracker https://mcp.example.com/mcp",
        "clai mcp add wiki https://wiki.example.com/mcp --header 'Authorization: Bearer ${WIKI_TOKEN}'",
    )
)
@click.argument("name")
@click.argument("target", nargs=-1, required=True, metavar="URL | -- COMMAND [ARG]...")
@click.option("-e", "--env", multiple=True, metavar="NAME=VALUE", help="A variable for the program.")
@click.option("-H", "--header", multiple=True, metavar="'NAME: VALUE'", help="A header for each request.")
@click.option("--transport", type=click.Choice(["http", "sse"]), help="For a URL.")
@click.option("--read", multiple=True, metavar="PATH", help="A path that the program may read.")
@click.option("--write", multiple=True, metavar="PATH", help="A path that the program may write.")
@click.option("--network", type=click.Choice(["off", "allowlist", "host"]), help="Default: host.")
@click.option("--no-sandbox", is_flag=True, help="Run the program with all your rights.")
@click.option(
    "--secrets-in-args", is_flag=True, help="Allow a key in its arguments, which other users can see."
)
@_replace_option
@json_option
def add(name: str, target: tuple[str, ...], replace: bool, as_json: bool, **options: Any) -> None:
    """Add a server by its URL or its command.

    In a value, ${NAME} stands for a stored secret or a variable. A key typed in its place is moved to the
    secret store.
    """
    remote = re.match("https?://", target[0], re.IGNORECASE)
    for_programs = ("env", "read", "write", "network", "no_sandbox", "secrets_in_args")
    for option in for_programs if remote else ("header", "transport"):
        if options[option]:
            raise UsageError(f"--{option.replace('_', '-')} is not for a {'URL' if remote else 'command'}.")
    if remote and target[1:]:
        raise UsageError("A URL takes no arguments.")
    settings = {
        **({"url": target[0]} if remote else _program(list(target))),
        "transport": options["transport"],
        "env": _pairs(options["env"], "=", "--env"),
        "headers": _pairs(options["header"], ":", "--header"),
        "read": [absolute(path) for path in options["read"]],
        "write": [absolute(path) for path in options["write"]],
        "network": options["network"],
        "secrets_in_args": options["secrets_in_args"],
    }
    settings = {key: value for key, value in settings.items() if value}
    if options["no_sandbox"]:
        settings["sandbox"] = False
    _report(connect().call(AddMcpServer(name, settings, replace)), as_json)


def _program(words: list[str]) -> dict[str, Any]:
    """The server does not start in this folder, so relative paths are made absolute."""
    if len(words) == 1 and not os.path.exists(words[0]):
        try:
            words = shlex.split(words[0])
        except ValueError:
            raise UsageError("The command has a quote that is not closed.") from None
    if not words:
        raise UsageError("The command is empty.")

    def is_path(word: str) -> bool:
        return bool(re.match(r"\.\.?(/|$)", word)) or (bool(re.search("[./]", word)) and os.path.exists(word))

    command, *args = (os.path.abspath(word) if is_path(word) else word for word in words)
    return {"command": command, "args": args}


def _pairs(texts: tuple[str, ...], separator: str, option: str) -> dict[str, str]:
    parts = [text.partition(separator) for text in texts]
    if not all(name.strip() and found for name, found, _ in parts):
        raise UsageError(f"Write {option} as NAME{separator}VALUE.")
    return {name.strip(): value.strip() for name, _, value in parts}


def _report(saved: McpSaved, as_json: bool, login: bool = False) -> None:
    if as_json:
        print_json(saved)
        return
    show_saved(saved)
    if saved.outcome == "added":
        first = f"clai mcp login {saved.name}" if login else f"clai mcp list {saved.name}"
        say(f"Next: {first}, then clai mcp attach {saved.name} -w WORKSPACE")


@click.command()
@click.argument("words", nargs=-1, metavar="[WORD]...")
@json_option
def registry(words: tuple[str, ...], as_json: bool) -> None:
    """List the well-known servers that `install` can add."""
    entries = [
        entry
        for entry in connect().call(ListMcpCatalog())
        if all(word.lower() in f"{entry.name} {entry.description}".lower() for word in words)
    ]
    if as_json:
        print_json(entries)
        return
    rows = [
        (
            entry.name,
            entry.settings.get("command", "remote"),
            "login" if entry.login else ", ".join(value.name for value in entry.values),
            entry.description,
        )
        for entry in entries
    ]
    table(("NAME", "RUNS", "NEEDS", "DESCRIPTION"), rows, "Nothing in the catalog matches.")


@click.command(
    epilog=examples(
        "clai mcp install filesystem --set folder=/srv/docs", "gh auth token | clai mcp install github"
    )
)
@click.argument("entry")
@click.option("--name", help="What to call it here.")
@click.option("--set", "given", multiple=True, metavar="NAME=VALUE", help="A value, instead of being asked.")
@_replace_option
@json_option
def install(entry: str, name: str | None, given: tuple[str, ...], replace: bool, as_json: bool) -> None:
    """Add a server of the registry, asking for what it needs.

    Without a terminal, give values with --set, and pipe a secret to stdin.
    """
    client, values = connect(), _pairs(given, "=", "--set")
    known = next((each for each in client.call(ListMcpCatalog()) if each.name == entry), None)
    for value in known.values if known else ():
        values[value.name] = _answer(value, values.get(value.name))
    saved = client.call(InstallMcpServer(entry, values, name, replace))
    _report(saved, as_json, login=bool(known and known.login))


def _answer(value: McpValue, given: str | None) -> str:
    if value.kind == "secret":
        return read_secret(value.question, (given,) if given else ())
    if not given and sys.stdin.isatty():
        given = click.prompt(value.question, default=value.default, err=True)
    if not (answer := given or value.default):
        raise UsageError(f"{value.question}: give it with --set {value.name}=VALUE")
    return os.path.abspath(os.path.expanduser(answer)) if value.kind == "folder" else answer


@click.command("import", epilog=examples("clai mcp import ~/.cursor/mcp.json", "clai mcp import --dry-run"))
@click.argument("file", type=click.File("rb"), default="-")
@click.option("--name", help="What to call it, for a block of one server.")
@click.option("--dry-run", is_flag=True, help="Show what is understood, and save nothing.")
@_replace_option
@json_option
def import_(file: BinaryIO, name: str | None, dry_run: bool, replace: bool, as_json: bool) -> None:
    """Add the servers of a JSON block, from a file or pasted.

    It reads the formats of Claude Desktop, VS Code, Cursor and opencode, and the code blocks of a README.
    Keys go to the secret store. It exits with 1 if it had to skip something.
    """
    if file.isatty():
        say("Paste the JSON, then press Enter and Ctrl-D.")
    if len(data := file.read(LARGEST_PASTE + 1)) > LARGEST_PASTE:
        raise UsageError("The text is larger than the limit of 4 MB. Paste only the servers.")
    try:
        text = data.decode()
    except UnicodeDecodeError:
        raise UsageError("This is not UTF-8 text. Save the file as UTF-8.") from None
    servers = connect().call(ImportMcpServers(text, name, replace, dry_run))
    if as_json:
        print_json(servers)
    else:
        for saved in servers:
            show_saved(saved, dry_run)
        if not dry_run and any(saved.outcome == "added" for saved in servers):
            say("No agent has them yet: clai mcp attach NAME -w WORKSPACE")
    if any(saved.outcome == "skipped" for saved in servers):
        sys.exit(ClaiError.exit_code)
