"""`clai agent`: teams and the shared library."""

import io
import sys
import tomllib
from collections.abc import Iterator
from typing import Any

import click
from msgspec import inspect
from msgspec.structs import asdict

from clai_tui.cli.grants import grant, revoke
from clai_tui.cli.options import json_option, workspace_option
from clai_tui.cli.output import examples, fields, out, print_json, result, say, table
from clai_tui.cli.session import UNSANDBOXED, AgentLabels, connect, edit_workspace
from clai_tui.cli.workspaces import key_and_value
from clai_tui.config.models.agent import AgentSettings, TeamMember
from clai_tui.protocol.commands import AddTeammate, Change, EditSettings, ListAgents, SettingsFile
from clai_tui.protocol.errors import UsageError
from clai_tui.protocol.library import (
    CreateAgent,
    DeleteAgent,
    LibraryAgent,
    ListLibrary,
    ListTemplates,
    RemoveTeammate,
    SetTeammate,
    ShowAgent,
)
from clai_tui.protocol.runs import MAIN_AGENT

_ACTIONS: dict[str, Any] = {"+": "add", "-": "remove"}


@click.group(
    commands=[grant, revoke],
    epilog=examples(
        "clai agent add reviewer -w web",
        'clai agent create dba --instructions "Review SQL for locks and full scans." shell=off',
        "clai agent set dba effort=high skills+=code-review",
        'clai agent context dba -w web "We run PostgreSQL 16."',
        "clai agent grant read /etc/postgresql -w web -a dba",
    ),
)
def agent() -> None:
    """Define agents once, and put them on any workspace's team."""


@agent.command("list")
@click.option("-w", "--workspace", metavar="NAME", help="This workspace's team. Without it, the library.")
@json_option
def list_agents(workspace: str | None, as_json: bool) -> None:
    """List agents and what they may reach."""
    client = connect()
    agents, library = client.call(ListAgents(workspace)), client.beside(workspace).call(ListLibrary())
    used_by = {each.name: list(each.used_by) for each in library}
    for problem in () if workspace else (problem for each in library for problem in each.problems):
        say(f"! {problem}", "yellow")
    if as_json:
        print_json([{**asdict(each), "used_by": used_by.get(each.name, [])} for each in agents])
        return
    rows = [
        (
            f"{each.name} {'' if each.sandbox else UNSANDBOXED} {'' if each.enabled else '(disabled)'}",
            *(each.model, each.shell, each.network, ", ".join(each.read), ", ".join(each.write)),
            *(() if workspace else (", ".join(used_by.get(each.name, ())),)),
            each.description,
        )
        for each in agents
    ]
    headers = (
        "AGENT",
        "MODEL",
        "SHELL",
        "NETWORK",
        "READ",
        "WRITE",
        *(() if workspace else ("USED BY",)),
        "DESCRIPTION",
    )
    table(headers, rows, "The library is empty. `clai agent add reviewer -w WORKSPACE` starts it.")


@agent.command()
@click.argument("name")
@workspace_option
@click.option("--instructions", help="For an agent that is neither in the library nor a template.")
@click.option("--context", help="Instructions that apply in this workspace only.")
@json_option
def add(name: str, workspace: str, instructions: str | None, context: str | None, as_json: bool) -> None:
    """Add a teammate, making its library file if there is none."""
    client = connect()
    client.call(AddTeammate(workspace, name, instructions))
    if context is not None:
        edit_workspace(client, workspace, Change(("team", name, "context"), context))
    added = next((each for each in client.call(ListAgents(workspace)) if each.name == name), None)
    label = AgentLabels(client)(workspace, name)
    file = client.beside(workspace).call(ShowAgent(name)).file
    result(as_json, added, f"Added {label} to {workspace}. Its settings: {file}")


@agent.command()
@click.argument("name")
@workspace_option
@json_option
def rm(name: str, workspace: str, as_json: bool) -> None:
    """Take a teammate off a team. Its library file stays."""
    connect().call(RemoveTeammate(workspace, name))
    result(as_json, {"workspace": workspace, "agent": name}, f"Removed {name} from {workspace}.")


@agent.command()
@json_option
def templates(as_json: bool) -> None:
    """List the agents that ship with clai."""
    offered = connect().call(ListTemplates()).agents
    if as_json:
        print_json(offered)
    else:
        table(("TEMPLATE", "DESCRIPTION"), [(each.name, each.description) for each in offered], "")


@agent.command()
@click.argument("name")
@json_option
def show(name: str, as_json: bool) -> None:
    """Show a library agent, and what each workspace adds to it."""
    shown = connect().call(ShowAgent(name))
    if as_json:
        print_json(shown)
        return
    fields([("file", shown.file), *_in_words(shown.settings), *(("problem", p) for p in shown.problems)])
    for workspace, local in shown.used_by.items():
        out()
        fields([("workspace", workspace), *_in_words(local)])


@agent.command(epilog=examples("clai agent create security --template reviewer effort=high"))
@click.argument("name")
@click.argument("settings", nargs=-1, metavar="[KEY=VALUE]...")
@click.option("-t", "--template", metavar="NAME", help="Start from this template.")
@click.option("--copy", metavar="AGENT", help="Start from this library agent.")
@click.option("--instructions", help="What it is for and how it works; - reads stdin.")
@click.option("--description", help="Tells a main agent what to delegate to it.")
@json_option
def create(
    name: str, settings: tuple[str, ...], template: str | None, copy: str | None, as_json: bool, **texts: str
) -> None:
    """Make a library agent, on no team yet."""
    typed = [f"{key}={text}" for key, text in texts.items() if text]
    changes = tuple(_change(each, AgentSettings) for each in (*typed, *settings))
    made = connect().call(CreateAgent(name, template, copy, changes))
    result(as_json, made, f"Created {name}: {made.file}")


@agent.command(
    "set",
    epilog=examples(
        "clai agent set reviewer model=local:qwen3:8b 'allow+=make test'",
        "clai agent set reviewer instructions=- < prompt.md",
        "clai agent set reviewer -w web skills+=log-triage",
        "clai agent set main -w web shell=restricted model=",
    ),
)
@click.argument("name")
@click.argument("settings", nargs=-1, required=True, metavar="KEY=VALUE...")
@click.option("-w", "--workspace", metavar="NAME", help="Change only what this workspace keeps for it.")
@json_option
def set_keys(name: str, settings: tuple[str, ...], workspace: str | None, as_json: bool) -> None:
    """Change an agent's keys, all or none.

    KEY= returns to the default, KEY+=ITEM and KEY-=ITEM change a list, and the value - reads stdin.
    """
    client = connect()
    if workspace is None:
        client.call(ShowAgent(name))  # an edit would make the file
        changes = [_change(each, AgentSettings) for each in settings]
        client.call(EditSettings(SettingsFile("agent", name), changes))
        _report_edit(client.call(ShowAgent(name)), as_json)
        return
    if name == MAIN_AGENT:
        changes = [_change(each, AgentSettings, "agent") for each in settings]
    else:
        client.call(SetTeammate(workspace, name))  # an edit would add it to the team
        changes = [_change(each, TeamMember, "team", name) for each in settings]
    edit_workspace(client, workspace, *changes)
    result(as_json, {"workspace": workspace, "agent": name}, f"Changed {name} in {workspace}.")


@agent.command()
@click.argument("name")
@json_option
def edit(name: str, as_json: bool) -> None:
    """Open a library agent's file in $VISUAL or $EDITOR, then check it."""
    client = connect()
    click.edit(filename=client.call(ShowAgent(name)).file)
    edited = client.call(ShowAgent(name))
    if edited.problems:
        stopped = [workspace for workspace, local in edited.used_by.items() if local["enabled"]]
        effect = [f"Stopped until it is mended: {', '.join(stopped)}"] if stopped else []
        raise UsageError("\n".join([*edited.problems, *effect]))
    _report_edit(edited, as_json)


@agent.command()
@click.argument("name")
@click.option("--force", is_flag=True, help="Take it off every team first.")
@json_option
def delete(name: str, force: bool, as_json: bool) -> None:
    """Move an agent from the library to the trash, unless it is in use."""
    client = connect()
    teams = list(client.call(ShowAgent(name)).used_by)
    file = client.call(DeleteAgent(name, force))
    left = f" It left {', '.join(teams)}." if teams else ""
    deleted = {"agent": name, "file": file, "removed_from": teams}
    result(as_json, deleted, f"Deleted {name}.{left} Its file is now {file}")


@agent.command()
@click.argument("name")
@workspace_option
@json_option
def enable(name: str, workspace: str, as_json: bool) -> None:
    """Bring a disabled teammate back."""
    _set_teammate(SetTeammate(workspace, name, enabled=True), "Enabled", as_json)


@agent.command()
@click.argument("name")
@workspace_option
@json_option
def disable(name: str, workspace: str, as_json: bool) -> None:
    """Rest a teammate, keeping its context and grants."""
    _set_teammate(SetTeammate(workspace, name, enabled=False), "Disabled", as_json)


@agent.command()
@click.argument("name")
@click.argument("text")
@workspace_option
@json_option
def context(name: str, text: str, workspace: str, as_json: bool) -> None:
    """Set a teammate's instructions for one workspace. - reads stdin, and "" clears them."""
    _set_teammate(SetTeammate(workspace, name, context=_text(text)), "Set the context of", as_json)


def _set_teammate(command: SetTeammate, done: str, as_json: bool) -> None:
    connect().call(command)
    changed = {"workspace": command.workspace, "agent": command.name}
    result(as_json, changed, f"{done} {command.name} in {command.workspace}.")


def _report_edit(edited: LibraryAgent, as_json: bool) -> None:
    reach = f" It counts from the next turn in {', '.join(edited.used_by)}." if edited.used_by else ""
    result(as_json, edited, f"Saved {edited.name}.{reach}")


def _in_words(settings: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for key, value in settings.items():
        text = ", ".join(value) or "none" if isinstance(value, list) else str(value).strip()
        yield key, text.lower() if isinstance(value, bool) else text


def _text(typed: str) -> str:
    try:
        return io.TextIOWrapper(sys.stdin.buffer, "utf-8-sig").read() if typed == "-" else typed
    except UnicodeDecodeError:
        raise UsageError("The text on stdin is not UTF-8.") from None


def _change(typed: str, model: type, *table: str) -> Change:
    """The key's type decides how the value is read, so that `description=42` stays text."""
    key, text = key_and_value(typed)
    action, key = _ACTIONS.get(key[-1:], "set"), key.rstrip("+-")
    if model is TeamMember and key not in TeamMember.__struct_fields__:
        local = ", ".join(TeamMember.__struct_fields__)
        raise UsageError(f'A workspace cannot set a teammate\'s "{key}", only: {local}.')
    path, text = (*table, key), _text(text)
    if action != "set":
        return Change(path, text, action)
    return Change(path, action="unset") if not text else Change(path, _value(model, key, text))


def _value(model: type, key: str, text: str) -> object:
    described = inspect.type_info(model)
    assert isinstance(described, inspect.StructType)
    kind = next((field.type for field in described.fields if field.name == key), None)
    kind = kind.types[0] if isinstance(kind, inspect.UnionType) else kind
    if isinstance(kind, inspect.VarTupleType) and not text.startswith("["):
        return [item.strip() for item in text.split(",")]
    if isinstance(kind, inspect.VarTupleType | inspect.BoolType | inspect.IntType):
        try:
            return tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            pass  # the runtime says what the key takes
    return text
