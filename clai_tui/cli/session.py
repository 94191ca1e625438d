"""The command line's way to this home's runtime."""

from contextlib import suppress
from functools import cached_property
from typing import Any

from clai_tui.cli.output import say
from clai_tui.cli.progress import ClientWithProgress
from clai_tui.client import launch
from clai_tui.client.connection import Client
from clai_tui.config.paths import Paths
from clai_tui.protocol.commands import (
    Change,
    EditSettings,
    GetSettings,
    GetStatus,
    ListAgents,
    ListWorkspaces,
    SettingsFile,
)
from clai_tui.protocol.errors import ClaiError, UsageError
from clai_tui.protocol.hosts import ListHosts, host_of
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


def mention_switches(client: Client, *keys: str, workspace: str | None = None) -> None:
    """Say which of these keys keep unattended work from happening on the workspace's machine."""
    config: dict[str, Any] = {}
    with suppress(UsageError):  # a broken file is one of the standing problems
        config = client.beside(workspace).call(GetSettings(CONFIG))
    for key in keys or _SWITCHES:
        value, effect = _SWITCHES[key]
        if config.get(key) is value:
            say(f"! {host}: {effect}" if (host := host_of(workspace or "")) else f"! {effect}", "yellow")


class AgentLabels:
    """Names agents, and marks those whose shell is on the host."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._unsandboxed: dict[str, list[str]] = {}

    @cached_property
    def _marked_cards(self) -> set[str]:
        return {card.name for card in self._client.call(ListWorkspaces()) if card.unsandboxed}

    def unsandboxed(self, workspace: str) -> list[str]:
        if workspace not in self._unsandboxed:
            try:
                team = self._client.call(ListAgents(workspace))
            except ClaiError:  # history outlives its workspace
                return []
            self._unsandboxed[workspace] = [agent.name for agent in team if not agent.sandbox]
        return self._unsandboxed[workspace]

    def __call__(self, workspace: str, agent: str | None = MAIN_AGENT) -> str:
        if agent and host_of(
            workspace
        ):  # by its card alone: a host that does not answer must hold up no list
            return f"{agent} (maybe unsandboxed)" if workspace in self._marked_cards else agent
        return f"{agent} {UNSANDBOXED}" if agent and agent in self.unsandboxed(workspace) else agent or ""
