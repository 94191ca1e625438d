"""`clai agent`: teams and the shared library."""

import click

from clai_tui.cli.options import json_option, workspace_option
from clai_tui.cli.output import examples, print_json, result, table
from clai_tui.cli.session import UNSANDBOXED, AgentLabels, connect, edit_workspace
from clai_tui.protocol.commands import AddTeammate, Change, GetSettings, ListAgents, SettingsFile
from clai_tui.protocol.errors import NotFound


@click.group(
    epilog=examples(
        "clai agent add reviewer -w web",
        'clai agent add dba -w web --instructions "Review SQL for locks and full scans."',
        "clai agent list -w web",
    )
)
def agent() -> None:
    """Put agents from the shared library on a workspace's team."""


@agent.command("list")
@click.option("-w", "--workspace", metavar="NAME", help="This workspace's team. Without it, the library.")
@json_option
def list_agents(workspace: str | None, as_json: bool) -> None:
    """List agents and what they may reach."""
    agents = connect().call(ListAgents(workspace))
    if as_json:
        print_json(agents)
        return
    rows = [
        (
            f"{each.name} {'' if each.sandbox else UNSANDBOXED} {'' if each.enabled else '(disabled)'}",
            *(each.model, each.shell, each.network, ", ".join(each.read), ", ".join(each.write)),
            each.description,
        )
        for each in agents
    ]
    headers = ("AGENT", "MODEL", "SHELL", "NETWORK", "READ", "WRITE", "DESCRIPTION")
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
    result(as_json, added, f"Added {label} to {workspace}. Its settings: {client.paths.agent_file(name)}")


@agent.command()
@click.argument("name")
@workspace_option
@json_option
def rm(name: str, workspace: str, as_json: bool) -> None:
    """Take a teammate off a team. Its library file stays."""
    client = connect()
    settings = client.call(GetSettings(SettingsFile("workspace", workspace)))
    if name not in (team := settings.get("team", {})):
        raise NotFound(f'{workspace} has no teammate "{name}". Its teammates: {", ".join(team) or "none"}.')
    changes = [Change(("team", name), action="unset")]
    if name in settings.get("agent", {}).get("delegates", ()):
        changes.append(Change(("agent", "delegates"), name, "remove"))
    edit_workspace(client, workspace, *changes)
    result(as_json, {"workspace": workspace, "agent": name}, f"Removed {name} from {workspace}.")
