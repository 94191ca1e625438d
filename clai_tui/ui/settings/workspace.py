"""A new workspace, its folders and its team."""

import os

from clai_tui.protocol import commands
from clai_tui.protocol.coding_clis import FindCodingClis
from clai_tui.protocol.commands import Change, EditSettings, SettingsFile
from clai_tui.protocol.errors import UsageError
from clai_tui.protocol.fleet import Card
from clai_tui.protocol.runs import MAIN_AGENT
from clai_tui.ui.link import Link
from clai_tui.ui.settings.form import Field, Form, Values
from clai_tui.ui.settings.model import cli_model
from clai_tui.ui.settings.picker import Choice, Picker


def _existing(typed: str) -> str:
    path = os.path.abspath(os.path.expanduser(typed))
    if not os.path.exists(path):
        raise UsageError(f"{path} does not exist.")
    return path


async def _preview_path(typed: str) -> str:
    path = _existing(typed)
    return "" if path == typed.rstrip("/") else path


async def new_workspace(link: Link) -> Card | None:
    fields = [
        Field("name", "Name", example="web"),
        Field("instructions", "Its job (optional)", example="Keep the web servers healthy.", required=False),
        Field("read", "A folder it may read (optional)", "", "/var/log/nginx", False, preview=_preview_path),
    ]
    if clis := [offer.preset for offer in await link.call(FindCodingClis())]:
        fields.append(Field("cli", "A coding CLI to run it (optional)", "", " or ".join(clis), False))

    async def save(values: Values) -> Card:
        read = (_existing(values["read"]),) if values["read"] else ()
        job = values["instructions"] or None
        if (cli := values.get("cli", "").lower()) and cli not in clis:
            raise UsageError(f"Choose {' or '.join(clis)}, or leave it empty for the default model.")
        model = await cli_model(link, cli) if cli else None
        return await link.call(
            commands.CreateWorkspace(values["name"], model=model, instructions=job, read=read)
        )

    return await link.app.push_screen_wait(Form("New workspace", fields, save))


async def grant_folder(link: Link, workspace: str) -> None:
    fields = [
        Field("path", "Folder or file", example="/var/log/nginx", preview=_preview_path),
        Field("access", "Access: read or write", "read"),
        Field("agent", "For the agent", MAIN_AGENT),
    ]

    async def save(values: Values) -> None:
        path, access, agent = _existing(values["path"]), values["access"].lower(), values["agent"]
        if access not in ("read", "write"):
            raise UsageError('Access is "read" or "write".')
        team = [member.name for member in await link.call(commands.ListAgents(workspace))]
        if agent not in team:
            raise UsageError(f'There is no agent "{agent}" here, only {", ".join(team)}.')
        table = ("agent",) if agent == MAIN_AGENT else ("team", agent)
        await link.call(
            EditSettings(SettingsFile("workspace", workspace), [Change((*table, access), path, "add")])
        )
        link.tell(f"{agent} may {access} {path}.")

    await link.app.push_screen_wait(Form(f"Grant a folder to {workspace}", fields, save))


async def add_teammate(link: Link, workspace: str) -> None:
    library = {agent.name: agent.description for agent in await link.call(commands.ListAgents())}
    offered = {"reviewer": "From a template: checks the main agent's work", **library}
    team = {agent.name for agent in await link.call(commands.ListAgents(workspace))}
    choices = [Choice(name, name, note) for name, note in offered.items() if name not in team]
    intro = "The main agent can delegate to a teammate. Type a name to make a new one."
    name = await link.app.push_screen_wait(Picker(f"Add a teammate to {workspace}", choices, intro, "Make"))
    if name is None:
        return

    async def add(values: Values) -> None:
        await link.call(commands.AddTeammate(workspace, values.get("name", name), values.get("instructions")))
        link.tell(f"{values.get('name', name)} joined {workspace}.")

    if name in offered:
        await add({})
    else:
        fields = [
            Field("name", "Name", name),
            Field("instructions", "Its job", example="Check every number."),
        ]
        await link.app.push_screen_wait(Form("New teammate", fields, add))
