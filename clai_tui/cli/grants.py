"""Widening and narrowing what one agent may reach."""

import os
from typing import Any

import click

from clai_tui.cli.options import json_option, workspace_option
from clai_tui.cli.output import examples, result, say
from clai_tui.cli.session import AgentLabels, connect, edit_workspace
from clai_tui.client.connection import Client
from clai_tui.protocol.commands import Change, GetSettings, ListAgents, ListSecrets, SettingsFile
from clai_tui.protocol.errors import NotFound, UsageError
from clai_tui.protocol.hosts import host_of
from clai_tui.protocol.runs import MAIN_AGENT

_SETTINGS = {"read": "read", "write": "write", "host": "allow_hosts", "secret": "secrets", "env": "env"}
_PATH_KINDS = ("read", "write")

_kind_argument = click.argument("kind", type=click.Choice(list(_SETTINGS)))
_values_argument = click.argument("values", nargs=-1, required=True, metavar="VALUE...")
_agent_option = click.option(
    "-a", "--agent", metavar="NAME", default=MAIN_AGENT, show_default=True, help="The agent."
)


def full_path(path: str, workspace: str) -> str:
    """A path typed here, as the settings need it: there, a relative one starts at the workspace."""
    if not path:
        raise UsageError("The path is empty.")
    if not (host := host_of(workspace)):
        return os.path.abspath(os.path.expanduser(path))
    if not path.startswith(("/", "~")):
        raise UsageError(f'Give the full path that "{path}" has on {host}.')
    return path


def absolute(path: str, workspace: str = "") -> str:
    """A path to grant, with a warning if nothing is there."""
    full = full_path(path, workspace)
    if not host_of(workspace) and not os.path.exists(full):
        say(f"! {full} does not exist yet.", "yellow")
    return full


@click.command(
    epilog=examples(
        "clai grant read /var/log/nginx -w web",
        "clai grant read /etc/nginx -w web -a reviewer",
        "clai grant host '*.example.com' localhost:5432 -w web",
        "clai grant secret GH_TOKEN -w web",
    )
)
@_kind_argument
@_values_argument
@workspace_option
@_agent_option
@json_option
def grant(kind: str, values: tuple[str, ...], workspace: str, agent: str, as_json: bool) -> None:
    """Give one agent a path, a host, a secret or a variable.

    It counts at once, and in this workspace only.
    """
    client = connect()
    table, _ = _table_of(client, workspace, agent)
    entries = [absolute(value, workspace) if kind in _PATH_KINDS else value for value in values]
    edit_workspace(client, workspace, *(Change((*table, _SETTINGS[kind]), each, "add") for each in entries))
    if kind == "secret":
        for name in sorted(set(entries) - set(client.beside(workspace).call(ListSecrets()))):
            there = f" on {host}" if (host := host_of(workspace)) else ""
            say(f"! No secret {name} is stored{there} yet: clai secret set {name}", "yellow")
    who = AgentLabels(client)(workspace, agent)
    granted = {"workspace": workspace, "agent": agent, "kind": kind, "granted": entries}
    result(as_json, granted, f"Granted {who} in {workspace}: {kind} {', '.join(entries)}")


@click.command(epilog=examples("clai revoke read /var/log/nginx -w web"))
@_kind_argument
@_values_argument
@workspace_option
@_agent_option
@json_option
def revoke(kind: str, values: tuple[str, ...], workspace: str, agent: str, as_json: bool) -> None:
    """Take a grant back, from the next tool call on."""
    client = connect()
    table, written = _table_of(client, workspace, agent)
    held: list[str] = written.get(_SETTINGS[kind], [])
    entries: list[str] = []
    for value in values:
        if not (same := [entry for entry in held if _means(kind, entry, value)]):
            has = f"It has: {', '.join(held)}" if held else "It has none."
            raise NotFound(f"{workspace} gives {agent} no {kind} grant for {value}. {has}")
        entries += same
    changes = (Change((*table, _SETTINGS[kind]), each, "remove") for each in dict.fromkeys(entries))
    edit_workspace(client, workspace, *changes)
    if agent != MAIN_AGENT:
        shared = (
            client.beside(workspace).call(GetSettings(SettingsFile("agent", agent))).get(_SETTINGS[kind], [])
        )
        for value in values:
            if any(_means(kind, entry, value) for entry in shared):
                file = f"{agent}.toml on its host" if host_of(workspace) else client.paths.agent_file(agent)
                say(f"! {file} still grants {value}.", "yellow")
    who = AgentLabels(client)(workspace, agent)
    revoked = {"workspace": workspace, "agent": agent, "kind": kind, "revoked": entries}
    result(as_json, revoked, f"Revoked from {who} in {workspace}: {kind} {', '.join(entries)}")


def _means(kind: str, entry: str, typed: str) -> bool:
    """Whether an entry in the settings is the one that was typed."""
    if entry == typed or kind not in _PATH_KINDS:
        return entry == typed
    written = os.path.expanduser(entry)
    return os.path.isabs(written) and os.path.realpath(written) == os.path.realpath(os.path.expanduser(typed))


def _table_of(client: Client, workspace: str, agent: str) -> tuple[tuple[str, ...], dict[str, Any]]:
    """Where the agent's grants are in workspace.toml, and what is written there."""
    team = [each.name for each in client.call(ListAgents(workspace))]
    if agent not in team:
        raise NotFound(f'{workspace} has no agent "{agent}". Its team: {", ".join(team)}.')
    settings = client.call(GetSettings(SettingsFile("workspace", workspace)))
    if agent == MAIN_AGENT:
        return ("agent",), settings.get("agent", {})
    return ("team", agent), settings.get("team", {}).get(agent, {})
