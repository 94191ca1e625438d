"""The other machines in the Fleet."""

import os
from functools import partial

from clai_tui.config.models.hosts import HostSettings
from clai_tui.protocol import hosts
from clai_tui.protocol.plain_text import count
from clai_tui.ui.link import Link
from clai_tui.ui.settings.dialogs import while_saying
from clai_tui.ui.settings.editor import CONFIG, Editor
from clai_tui.ui.settings.form import Field, Form, Values
from clai_tui.ui.settings.section import Row, Section, Verb, adding, marked, removing, sending
from clai_tui.ui.settings.sheet import Key, Sheet

HOST = Sheet(
    HostSettings,
    (
        Key("ssh", "Destination", "What follows `ssh`: user@box, or a name from ~/.ssh/config."),
        Key("clai", "Its clai", "The program there, if neither PATH nor ~/.local/bin has it."),
    ),
)
_LEVELS = {"connected": "ok", "slow": "warning", "connecting": "", "stale": "warning"}


async def _add(link: Link) -> None:
    async def save(values: Values) -> hosts.HostInfo:
        program, agent = values["clai"] or "clai", os.environ.get("SSH_AUTH_SOCK")
        return await link.call(hosts.AddHost(values["name"], values["ssh"], program, ssh_agent=agent))

    fields = [
        Field("name", "Name", example="web1"),
        Field("ssh", "Destination", example="ops@web1.example.com"),
        Field("clai", "Its clai", example="optional: ~/venv/bin/clai", required=False),
    ]
    intro = "A machine with clai installed, which ssh reaches without asking anything."
    if added := await link.app.push_screen_wait(Form("New host", fields, save, intro, verb="Connect")):
        link.tell(f"Added {added.name}, with {count(added.workspaces, 'workspace')}.")


async def _connect(link: Link, name: str) -> None:
    await while_saying(
        link, f"Connecting to {name}…", hosts.ConnectHost(name, os.environ.get("SSH_AUTH_SOCK"))
    )
    link.tell(f"Connected to {name}.")


async def _edit(link: Link, name: str) -> None:
    await Editor(link, HOST, CONFIG, ("hosts", name)).open(name)


async def _rows(link: Link, _: str) -> list[Row]:
    rows = []
    for host in await link.call(hosts.ListHosts()):
        name, remove = host.name, sending(link, hosts.RemoveHost(host.name), f"Removed {host.name}.")
        verbs = [
            Verb("Connect now", partial(_connect, link, name), "test"),
            Verb("Edit", partial(_edit, link, name), "edit"),
            removing(link, name, "Its workspaces leave this Fleet, and go on without it.", remove),
        ]
        about = f"{host.ssh}, clai {host.version or 'unknown'}\n{host.problem or ''}".strip()
        value = marked(_LEVELS[host.state], host.state, count(host.workspaces, "workspace"))
        rows.append(Row(name, name, value, about, verbs))
    return [*rows, adding("Add a host", partial(_add, link), "Its workspaces join the Fleet, over ssh.")]


SECTION = Section("Other machines, whose workspaces show here as HOST/workspace.", _rows, (HOST,))
