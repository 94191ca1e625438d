"""The workspace's team, with what each member may do."""

from typing import ClassVar

from rich.text import Text
from textual.binding import BindingType

from clai_tui.protocol.commands import ListAgents
from clai_tui.protocol.fleet import AgentInfo
from clai_tui.protocol.runs import MAIN_AGENT
from clai_tui.ui.actions import bindings
from clai_tui.ui.drawer.tab import ShortTab
from clai_tui.ui.look import advice, fit, line


class AgentsTab(ShortTab[AgentInfo]):
    BINDINGS: ClassVar[list[BindingType]] = bindings("Agents tab")

    async def fetch(self) -> dict[str, AgentInfo]:
        return {agent.name: agent for agent in await self.link.call(ListAgents(self.workspace))}

    def when_empty(self) -> Text:
        return advice("Fix the settings to see the team.")

    def row(self, item: AgentInfo, width: int) -> list[Text]:
        note = line(item.model or "", "muted") if item.enabled else Text("disabled", "warning")
        return [
            fit(line(item.name, "bold"), note, width),
            *([line(item.description)] if item.description else []),
            *([] if item.sandbox else [Text("unsandboxed", "error")]),
            Text(f"shell {item.shell} · network {item.network}", "muted"),
            *(line(f"reads {path}", "muted") for path in item.read),
            *(line(f"writes {path}", "warning") for path in item.write),
        ]

    def open(self, item: AgentInfo) -> None:
        self.action_settings()

    def action_settings(self) -> None:
        is_teammate = self.selected and self.selected.name != MAIN_AGENT
        self.link.go("workspace_settings", self.workspace, "team" if is_teammate else "agent")
