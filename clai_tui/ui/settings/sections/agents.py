"""The agent library, and a workspace's team."""

from functools import partial

from clai_tui.protocol import library
from clai_tui.protocol.commands import AddTeammate, Change, ListAgents, SettingsFile
from clai_tui.protocol.runs import MAIN_AGENT
from clai_tui.ui.link import Link
from clai_tui.ui.look import line
from clai_tui.ui.settings.editor import Editor
from clai_tui.ui.settings.form import Field, FieldError, Form, Values
from clai_tui.ui.settings.picker import Choice, Picker
from clai_tui.ui.settings.pickers import pick_workspace
from clai_tui.ui.settings.section import Row, Section, Verb, adding, marked, removing, sending
from clai_tui.ui.settings.workspace import add_teammate
from clai_tui.ui.settings.workspace_sheets import LIBRARY_AGENT, TEAMMATE


async def _edit(link: Link, name: str) -> None:
    editor = Editor(link, LIBRARY_AGENT, SettingsFile("agent", name))
    await editor.open(name, "A change reaches every workspace that has it on its team.")


async def _create(link: Link, template: str | None = None, copy: str | None = None) -> None:
    async def save(values: Values) -> None:
        if any(agent.name == values["name"] for agent in await link.call(library.ListLibrary())):
            raise FieldError("name", f'There is an agent "{values["name"]}" already.')
        changes = tuple(Change((key,), text) for key, text in values.items() if key != "name" and text)
        await link.call(library.CreateAgent(values["name"], template, copy, changes))

    fields = [Field("name", "Name", template or "", "dba")]
    if not (template or copy):
        fields += [
            Field("instructions", "Its job", example="Review SQL for locks and full scans.", lines=True),
            Field("description", "What to hand it", example="SQL reviews", required=False),
        ]
    await link.app.push_screen_wait(Form(f"A copy of {copy}" if copy else "New agent", fields, save))


async def _add(link: Link) -> None:
    templates = (await link.call(library.ListTemplates())).agents
    choices = [Choice("+", "A blank agent"), *(Choice(t.name, t.name, t.description) for t in templates)]
    if chosen := await link.app.push_screen_wait(Picker("Start from", choices)):
        await _create(link, None if chosen == "+" else chosen)


async def _join(link: Link, name: str) -> None:
    if workspace := await pick_workspace(link):
        await sending(link, AddTeammate(workspace, name), f"{name} joined {workspace}.")()


async def _library(link: Link, _: str) -> list[Row]:
    rows = []
    for agent in await link.call(library.ListLibrary()):
        name, users = agent.name, ", ".join(agent.used_by)
        about = str(agent.settings.get("description") or agent.settings.get("instructions", ""))
        delete = sending(link, library.DeleteAgent(name, force=bool(users)), f"{name} is in the trash.")
        words = "Its file goes to the trash." + f" It leaves the teams of {users}." * bool(users)
        verbs = [
            Verb("Edit", partial(_edit, link, name), "edit"),
            Verb("Add to a workspace's team", partial(_join, link, name)),
            Verb("Copy", partial(_create, link, copy=name)),
            removing(link, name, words, delete, "Delete"),
        ]
        value = marked("error", agent.problems[0]) if agent.problems else line(about, "muted")
        detail = "\n".join((f"On the team of: {users or 'no workspace yet'}", *agent.problems, about))
        rows.append(Row(name, name, value, detail, verbs))
    return [*rows, adding("Add an agent", partial(_add, link), "A blank one, or from a template.")]


async def _edit_member(link: Link, workspace: str, name: str) -> None:
    editor = Editor(link, TEAMMATE, SettingsFile("workspace", workspace), ("team", name))
    await editor.open(f"{name} in {workspace}")


async def _team(link: Link, workspace: str) -> list[Row]:
    rows, (host, slash, _) = [], workspace.rpartition("/")
    for agent in await link.call(ListAgents(workspace)):
        if (name := agent.name) == MAIN_AGENT:
            continue
        switch = library.SetTeammate(workspace, name, enabled=not agent.enabled)
        remove = sending(link, library.RemoveTeammate(workspace, name), f"{name} left {workspace}.")
        verbs = [
            Verb("Edit its context and access here", partial(_edit_member, link, workspace, name), "edit"),
            Verb("Edit it in the library", partial(_edit, link, f"{host}{slash}{name}")),
            Verb("Disable" if agent.enabled else "Enable", partial(link.call, switch)),
            removing(link, name, "Its context and grants here go. It stays in the library.", remove),
        ]
        value = marked("ok", "on", agent.description) if agent.enabled else marked("", "off")
        rights = f"shell: {agent.shell} · network: {agent.network} · {agent.model or 'the default model'}"
        paths = [f"May {k}: {', '.join(v)}" for k, v in (("read", agent.read), ("write", agent.write)) if v]
        rows.append(Row(name, name, value, "\n".join((rights, *paths, agent.description)), verbs))
    return [*rows, adding("Add a teammate", partial(add_teammate, link, workspace))]


LIBRARY = Section("Agents that any workspace can add to its team.", _library, (LIBRARY_AGENT,))
TEAM = Section("The agents that the main agent can delegate to.", _team, (TEAMMATE,))
