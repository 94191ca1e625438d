"""A new workspace, its folders and its team."""

import os
from collections.abc import Awaitable, Callable

from clai_tui.config.names import NAME_RULE, is_name
from clai_tui.protocol import commands
from clai_tui.protocol.coding_clis import FindCodingClis
from clai_tui.protocol.commands import Change, EditSettings, SettingsFile
from clai_tui.protocol.errors import UsageError
from clai_tui.protocol.fleet import Card
from clai_tui.protocol.hosts import host_of
from clai_tui.protocol.library import ListTemplates, WorkspaceTemplate
from clai_tui.protocol.runs import MAIN_AGENT
from clai_tui.ui.link import Link
from clai_tui.ui.settings.form import Field, FieldError, Form, Values
from clai_tui.ui.settings.model import cli_model
from clai_tui.ui.settings.picker import Choice, Picker
from clai_tui.ui.settings.pickers import choose


def _existing(typed: str, field: str = "") -> str:
    path = os.path.abspath(os.path.expanduser(typed))
    if not os.path.exists(path):
        raise FieldError(field, f"{path} does not exist.")
    return path


async def _preview_path(typed: str) -> str:
    path = _existing(typed)
    return "" if path == typed.rstrip("/") else path


async def new_workspace(link: Link) -> Card | None:
    link.hold_keys()
    templates = {template.name: template for template in (await link.call(ListTemplates())).workspaces}
    clis = [offer.preset for offer in await link.call(FindCodingClis())]

    async def describe(name: str) -> str:
        return _about(templates[name]) if name in templates else ""

    async def pick_template() -> str | None:
        return await choose(link, "Template", {n: t.description for n, t in templates.items()}, "")

    fields = [
        Field("name", "Name", example="such as web"),
        Field("instructions", "Its job", "", "optional: Keep the web servers healthy.", False, lines=True),
        Field("read", "May read", "", "optional: /var/log/nginx", False, preview=_preview_path),
        Field(
            "template",
            "Template",
            choices=("none", *templates),
            preview=describe,
            pick=pick_template,
            heading="More",
            extra=True,
        ),
        Field(
            "folder", "Work in", "", "a new folder, or adopt yours: ~/src/shop", False, False, _preview_path
        ),
        *[Field("cli", "Run by", choices=("the default model", *clis))] * bool(clis),
    ]

    async def save(values: Values) -> Card:
        if not is_name(name := values["name"]):
            raise FieldError("name", f'"{name}" cannot name a workspace; {NAME_RULE}')
        read = (_existing(values["read"], "read"),) if values["read"] else ()
        folder = _existing(values["folder"], "folder") if values["folder"] else None
        template, job = templates.get(values["template"]), values["instructions"] or None

        async def create(answers: Values) -> Card:
            model = await cli_model(link, values["cli"]) if values.get("cli") in clis else None
            chosen = template.name if template else None
            return await link.call(
                commands.CreateWorkspace(name, folder, None, model, job, read, (), chosen, answers)
            )

        if not (template and template.asks):
            return await create({})
        if card := await _ask(link, template, create):
            return card
        raise UsageError("The template needs its answers.")

    return await link.app.push_screen_wait(Form("New workspace", fields, save, verb="Create"))


def _about(template: WorkspaceTemplate) -> str:
    cap = "" if template.day_usd is None else f", up to ${template.day_usd:g} a day"
    return f"{template.description}\nRuns: {template.runs}{cap}"


async def _ask(
    link: Link, template: WorkspaceTemplate, create: Callable[[Values], Awaitable[Card]]
) -> Card | None:
    paths = {question.key for question in template.asks if question.kind == "path"}

    async def save(values: Values) -> Card:
        return await create({k: _existing(v, k) if k in paths else v for k, v in values.items() if v})

    fields = [
        Field(
            q.key,
            q.text,
            q.default or "",
            "",
            q.default is None,
            False,
            _preview_path if q.key in paths else None,
        )
        for q in template.asks
    ]
    return await link.app.push_screen_wait(Form(template.name, fields, save, _about(template), verb="Create"))


async def grant_folder(link: Link, workspace: str) -> None:
    link.hold_keys()
    team = [member.name for member in await link.call(commands.ListAgents(workspace))]
    host = host_of(workspace)  # this machine cannot tell what exists there
    fields = [
        Field("path", "Folder or file", example="/var/log/nginx", preview=None if host else _preview_path),
        Field("access", "Access", choices=("read", "write")),
        Field("agent", "For the agent", MAIN_AGENT, choices=team or [MAIN_AGENT]),
    ]

    async def save(values: Values) -> None:
        path, access, agent = values["path"], values["access"], values["agent"]
        if not host:
            path = _existing(path, "path")
        elif not path.startswith(("/", "~")):
            raise FieldError("path", f"Give the full path that it has on {host}.")
        table = ("agent",) if agent == MAIN_AGENT else ("team", agent)
        await link.call(
            EditSettings(SettingsFile("workspace", workspace), [Change((*table, access), path, "add")])
        )
        link.tell(f"{agent} may {access} {path}.")

    await link.app.push_screen_wait(Form(f"Grant a folder to {workspace}", fields, save, verb="Grant"))


async def add_teammate(link: Link, workspace: str) -> None:
    link.hold_keys()
    library = {agent.name: agent.description for agent in await link.call(commands.ListAgents(), workspace)}
    templates = sorted((await link.call(ListTemplates())).agents, key=lambda agent: agent.name != "reviewer")
    offered = {agent.name: f"Template: {agent.description}" for agent in templates} | library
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
            Field("instructions", "Its job", example="Check every number.", lines=True),
        ]
        await link.app.push_screen_wait(Form("New teammate", fields, add))
