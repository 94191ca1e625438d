"""An agent as it works in one workspace."""

from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct, structs

from clai_tui.config.models.agent import AgentSettings, Grants
from clai_tui.config.models.workspace import WorkspaceSettings
from clai_tui.protocol.runs import MAIN_AGENT


class Agent(Struct, frozen=True):
    name: str
    workspace: str
    folder: Path
    """The workspace's, with links resolved."""
    settings: AgentSettings
    """Paths in it are as typed: absolute, under `~`, or relative to `folder`."""


def with_grants(settings: AgentSettings, grants: Grants) -> AgentSettings:
    given = [key for key in Grants.__struct_fields__ if getattr(grants, key)]
    added = {key: (*getattr(settings, key), *getattr(grants, key)) for key in given}
    return structs.replace(settings, **added) if added else settings


def team_of(workspace: WorkspaceSettings, library: Mapping[str, AgentSettings]) -> dict[str, AgentSettings]:
    """The main agent and each enabled teammate, with what this workspace adds to it."""
    team = {MAIN_AGENT: workspace.agent}
    for name, member in workspace.team.items():
        if member.enabled and name in library:
            instructions = "\n\n".join(filter(None, (library[name].instructions, member.context)))
            team[name] = structs.replace(with_grants(library[name], member), instructions=instructions)
    return {name: with_grants(agent, Grants(mcp=workspace.mcp)) for name, agent in team.items()}


def delegates_of(name: str, team: Mapping[str, AgentSettings]) -> list[str]:
    named = team[name].delegates
    if named is None:
        named = tuple(team) if name == MAIN_AGENT else ()
    return [helper for helper in named if helper in team and helper != MAIN_AGENT]
