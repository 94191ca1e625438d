"""The workspace's team, with what each member may do."""

import asyncio
from typing import ClassVar

from rich.text import Text
from textual import events, on
from textual.binding import BindingType

from clai_tui.protocol.commands import ListAgents
from clai_tui.protocol.fleet import AgentInfo
from clai_tui.protocol.runs import MAIN_AGENT
from clai_tui.ui.actions import bindings
from clai_tui.ui.drawer.tab import Tab
from clai_tui.ui.link import Link
from clai_tui.ui.look import advice, fit, line
from clai_tui.ui.rows import Rows


def _describe(agent: AgentInfo, width: int) -> Text:
    note = line(agent.model or "", "muted") if agent.enabled else Text("disabled", "warning")
    lines = [
        fit(line(agent.name, "bold"), note, width),
        *([line(agent.description)] if agent.description else []),
        *([] if agent.sandbox else [Text("unsandboxed", "error")]),
        Text(f"shell {agent.shell} · network {agent.network}", "muted"),
        *(line(f"reads {path}", "muted") for path in agent.read),
        *(line(f"writes {path}", "warning") for path in agent.write),
    ]
    return Text("\n").join(lines)


class AgentsTab(Tab):
    BINDINGS: ClassVar[list[BindingType]] = bindings("Agents tab")
    rows: Rows

    def __init__(self, link: Link, stale: asyncio.Event) -> None:
        super().__init__(link, stale)
        self.rows = Rows()
        self._team: list[AgentInfo] = []

    def forget(self) -> None:
        self._team = []
        self._draw()

    async def load(self) -> None:
        workspace, team = self.workspace, await self.link.call(ListAgents(self.workspace))
        if workspace == self.workspace:
            self.say(Text() if team else advice("Fix the settings to see the team."))
            self._team = team
            self._draw()

    @on(events.Resize)
    def _draw(self) -> None:
        self.rows.show({agent.name: _describe(agent, max(self.size.width - 3, 20)) for agent in self._team})

    @on(Rows.OptionSelected)
    def action_settings(self) -> None:
        is_teammate = self.rows.selected not in (None, MAIN_AGENT)
        self.link.go("workspace_settings", self.workspace, "team" if is_teammate else "agent")
