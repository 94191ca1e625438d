"""The command line's way to this home's runtime."""

from clai_tui.cli.output import say
from clai_tui.client import launch
from clai_tui.client.connection import Client
from clai_tui.config.paths import Paths
from clai_tui.protocol.commands import Change, EditSettings, ListAgents, SettingsFile
from clai_tui.protocol.errors import ClaiError
from clai_tui.protocol.runs import MAIN_AGENT

CONFIG = SettingsFile("config")
UNSANDBOXED = "(unsandboxed)"


def connect() -> Client:
    return launch.connect(Paths.from_environment(), say)


def reconnect(paths: Paths) -> Client:
    say("The runtime went away; reconnecting.", "yellow")
    return launch.reconnect(paths, say)


def edit_workspace(client: Client, workspace: str, *changes: Change) -> None:
    client.call(EditSettings(SettingsFile("workspace", workspace), list(changes)))


class AgentLabels:
    """Names agents, and marks those whose shell is on the host."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._unsandboxed: dict[str, list[str]] = {}

    def unsandboxed(self, workspace: str) -> list[str]:
        if workspace not in self._unsandboxed:
            try:
                team = self._client.call(ListAgents(workspace))
            except ClaiError:  # history outlives its workspace
                return []
            self._unsandboxed[workspace] = [agent.name for agent in team if not agent.sandbox]
        return self._unsandboxed[workspace]

    def __call__(self, workspace: str, agent: str | None = MAIN_AGENT) -> str:
        return f"{agent} {UNSANDBOXED}" if agent in self.unsandboxed(workspace) else agent or ""
