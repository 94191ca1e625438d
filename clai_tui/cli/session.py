"""The command line's way to this home's runtime."""

from contextlib import suppress
from typing import Any

from clai_tui.cli.output import say
from clai_tui.cli.progress import ClientWithProgress
from clai_tui.client import launch
from clai_tui.client.connection import Client
from clai_tui.config.paths import Paths
from clai_tui.protocol.commands import Change, EditSettings, GetSettings, GetStatus, ListAgents, SettingsFile
from clai_tui.protocol.errors import ClaiError, UsageError
from clai_tui.protocol.hosts import ListHosts
from clai_tui.protocol.runs import MAIN_AGENT

CONFIG = SettingsFile("config")
UNSANDBOXED = "(unsandboxed)"
_SWITCHES = {
    "enabled": (False, "Nothing runs while config.toml has `enabled = false`."),
    "background": (False, "With `background = false`, the runtime and its work stop with the last client."),
    "schedules_paused": (True, "The whole fleet's schedules are paused, until `clai schedule resume --all`."),
}


def connect() -> Client:
    return ClientWithProgress(launch.connect(Paths.from_environment(), say).paths)


def reconnect(paths: Paths) -> Client:
    say("The runtime went away; reconnecting.", "yellow")
    return launch.reconnect(paths, say)


def edit_workspace(client: Client, workspace: str, *changes: Change) -> None:
    client.call(EditSettings(SettingsFile("workspace", workspace), list(changes)))


def mention_problems(client: Client) -> None:
    for problem in client.call(GetStatus()).problems:
        say(f"! {problem}", "yellow")


def mention_stale_hosts(client: Client) -> None:
    """After a list of all machines, which then lacks what these have done since."""
    for host in client.call(ListHosts()):
        if host.state != "connected":
            say(f"! {host.name} is {host.state}, so its part may be missing or out of date.", "yellow")


def mention_switches(client: Client, *keys: str) -> None:
    """Say which of these keys of config.toml keep unattended work from happening."""
    config: dict[str, Any] = {}
    with suppress(UsageError):  # a broken file is one of the standing problems
        config = client.call(GetSettings(CONFIG))
    for key in keys or _SWITCHES:
        value, effect = _SWITCHES[key]
        if config.get(key) is value:
            say(f"! {effect}", "yellow")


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
