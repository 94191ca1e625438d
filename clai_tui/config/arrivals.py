"""The settings that travel with a workspace, and how they fit in where it arrives."""

import os
from collections.abc import Mapping
from itertools import count
from pathlib import Path

from msgspec import structs

from clai_tui.config.accepted import HeldAgent
from clai_tui.config.documents import Document, parse, parse_toml
from clai_tui.config.editing import edited
from clai_tui.config.live import LiveConfig
from clai_tui.config.models.agent import AgentSettings
from clai_tui.config.models.workspace import WorkspaceSettings
from clai_tui.config.names import check_name, is_name
from clai_tui.config.templates import agent_templates
from clai_tui.config.widening import agent_widening
from clai_tui.protocol.commands import Change
from clai_tui.protocol.plain_text import exact


def travelling_agents(config: LiveConfig, workspace: WorkspaceSettings) -> dict[str, str]:
    """The files of its teammates, and of those that they may delegate to."""
    texts: dict[str, str] = {}
    pending = [name for name in workspace.team if is_name(name)]
    while pending:
        config.agents.refresh([name := pending.pop()])
        if name not in texts and (document := config.agents.file(name).document):
            texts[name] = document.text
            pending += filter(is_name, document.settings.delegates or ())
    return texts


def local_names(config: LiveConfig, workspace: str, agents: Mapping[str, str]) -> dict[str, str]:
    """An agent keeps its name if that is free or means the same here."""
    for name in agents:
        check_name(name, "teammate")
    here = {**_shipped(), **config.library()}
    taken = {
        *here,
        *config.agents.names(),
        *(n for s in config.states.values() for n in s.written.settings.team),
    }
    names = {name: name for name in agents}
    candidates = {name: (f"{name[:25]}-{workspace[:20]}", count(1)) for name in agents}

    def fits(name: str) -> bool:
        local = names[name]
        if local != name and (local in agents or list(names.values()).count(local) > 1):
            return False
        return local not in taken or here.get(local) == _renamed(name, agents[name], names).settings

    while misfit := next((name for name in agents if not fits(name)), None):
        stem, numbers = candidates[misfit]
        names[misfit] = f"{stem}-{number}" if (number := next(numbers)) > 1 else stem
    return names


def new_agents(config: LiveConfig, agents: Mapping[str, str], names: Mapping[str, str]) -> list[HeldAgent]:
    """Those that the library lacks. Its files are taken as the operator's, so their rights are held back."""
    held, shipped = [], _shipped()
    for name, text in agents.items():
        if os.path.lexists(config.paths.agent_file(local := names[name])):
            continue
        whole = _renamed(name, text, names)
        # A shipped template's rights came with clai.
        base = whole.settings if whole.settings == shipped.get(local) else AgentSettings()
        wide = [
            Change((key,), action="unset")
            for key, value in structs.asdict(whole.settings).items()
            if agent_widening(base, structs.replace(base, **{key: value}))
        ]
        grants = [exact(f'the imported agent "{local}" {g}') for g in agent_widening(base, whole.settings)]
        held.append(HeldAgent(local, edited(whole.file, whole.text, wide), whole.text, tuple(grants)))
    return held


def team_renames(workspace: Document[WorkspaceSettings], names: Mapping[str, str]) -> list[Change]:
    settings, written = workspace.settings, parse_toml(workspace.file, workspace.text)
    moved = {old: new for old, new in names.items() if old != new}
    changes = []
    for old in filter(moved.__contains__, settings.team):
        changes += [Change(("team", moved[old]), written["team"][old]), Change(("team", old), action="unset")]
    if delegates := settings.agent.delegates:
        changes.append(Change(("agent", "delegates"), [moved.get(name, name) for name in delegates]))
    for name, schedule in settings.schedules.items():
        if schedule.agent in moved:
            changes.append(Change(("schedules", name, "agent"), moved[schedule.agent]))
    return changes


def _shipped() -> dict[str, AgentSettings]:
    return {name: _agent(name, file.read_text("utf-8")).settings for name, file in agent_templates().items()}


def _agent(name: str, text: str) -> Document[AgentSettings]:
    return parse(Path("agents", f"{name}.toml"), text, AgentSettings)


def _renamed(name: str, text: str, names: Mapping[str, str]) -> Document[AgentSettings]:
    agent = _agent(name, text)
    if not (delegates := agent.settings.delegates):
        return agent
    return _agent(
        name, edited(agent.file, text, [Change(("delegates",), [names.get(n, n) for n in delegates])])
    )
