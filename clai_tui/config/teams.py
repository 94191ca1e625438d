"""Making and deleting library agents, and putting them on teams."""

import os
import shutil
from collections.abc import Sequence
from typing import Any

from msgspec import to_builtins

from clai_tui.config.disk import replace_file
from clai_tui.config.editing import edited, refuse_keys
from clai_tui.config.errors import suggestion
from clai_tui.config.live import LiveConfig
from clai_tui.config.models.agent import TeamMember
from clai_tui.config.models.values import Settings
from clai_tui.config.names import check_name, is_name
from clai_tui.config.saving import validated
from clai_tui.config.templates import agent_templates
from clai_tui.config.trash import place_in_trash
from clai_tui.protocol.commands import AddTeammate, Change, SettingsFile
from clai_tui.protocol.errors import ClaiError, NotFound, UsageError
from clai_tui.protocol.library import CreateAgent, LibraryAgent, SetTeammate
from clai_tui.protocol.runs import MAIN_AGENT


def describe(config: LiveConfig, name: str) -> LibraryAgent:
    _require(config, name)
    config.agents.refresh([name])
    document = config.agents.file(name).document
    return LibraryAgent(
        name=name,
        file=str(config.paths.agent_file(name)),
        settings=_set_keys(document.settings) if document else {},
        used_by={w: {"enabled": m.enabled, **_set_keys(m)} for w, m in _users(config, name).items()},
        problems=tuple(map(str, config.agents.errors(name, config.last_good_home))),
    )


def create_agent(config: LiveConfig, command: CreateAgent) -> None:
    name, templates = command.name, agent_templates()
    _check_agent_name(name)
    if command.template and command.copy:
        raise UsageError("start from a template or from a copy, not both")
    template = command.template or (name if name in templates and not command.changes else None)
    text = ""
    if command.copy:
        if problems := describe(config, command.copy).problems:
            raise UsageError(problems[0])
        text = config.paths.agent_file(command.copy).read_text(encoding="utf-8")
    elif template:
        if template not in templates:
            hint = suggestion(template, templates, "`clai agent templates` lists them")
            raise NotFound(f'there is no agent template "{template}"{hint}')
        text = templates[template].read_text(encoding="utf-8")
    elif not any(c.path == ("instructions",) and str(c.value or "").strip() for c in command.changes):
        raise UsageError("a new agent needs instructions, or a template to start from")
    _write_new(config, name, text, command.changes)


def delete_agent(config: LiveConfig, name: str, force: bool) -> str:
    """Returns where the file is now."""
    _require(config, name)
    config.refresh()
    users = _users(config, name)
    callers = [n for n, agent in config.library().items() if n != name and name in (agent.delegates or ())]
    if (users or callers) and not force:
        uses = [f"is on the team of {', '.join(users)}"] if users else []
        uses += [f"is a delegate of {', '.join(callers)}"] if callers else []
        raise UsageError(f'"{name}" {" and ".join(uses)}; take it off there first, or use --force')
    # Every obstacle shows before the first file changes.
    removals = {workspace: _removal(config, workspace, name) for workspace in users}
    for workspace, changes in removals.items():
        config.edit(SettingsFile("workspace", workspace), changes)
    for caller in callers:
        config.edit(SettingsFile("agent", caller), [Change(("delegates",), name, "remove")])
    file = config.paths.agent_file(name)
    try:
        shutil.move(file, place := place_in_trash(config.paths, name, ".toml"))
    except OSError as error:
        raise ClaiError(f"cannot remove {file}: {error.strerror or error}") from error
    config.agents.forget_if_gone(name)
    return str(place)


def add_teammate(config: LiveConfig, command: AddTeammate) -> None:
    name = command.name
    _check_agent_name(name)
    workspace = SettingsFile("workspace", command.workspace)
    delegates = config.read(workspace).get("agent", {}).get("delegates")
    changes = [Change(("team", name, "enabled"), True)]
    if delegates is not None:
        changes.append(Change(("agent", "delegates"), name, "add"))
    if not os.path.lexists(config.paths.agent_file(name)):
        add_to_library(config, name, command.instructions)
    elif (shared := config.library().get(name)) and command.instructions not in (
        None,
        "",
        shared.instructions,
    ):
        # Other workspaces use the library's file, so these instructions hold for this one alone.
        changes.append(Change(("team", name, "context"), command.instructions))
    config.edit(workspace, changes)


def add_to_library(config: LiveConfig, name: str, instructions: str | None = None) -> None:
    templates = agent_templates()
    if instructions and instructions.strip():
        _write_new(config, name, "", [Change(("instructions",), instructions)])
    elif name in templates:
        _write_new(config, name, templates[name].read_text(encoding="utf-8"), ())
    else:
        choices = sorted({*config.agents.names(), *templates})
        hint = suggestion(name, choices, "give instructions to make a new one")
        raise NotFound(f'there is no agent or template "{name}"{hint}')


def set_teammate(config: LiveConfig, command: SetTeammate) -> None:
    _written_with(config, command.workspace, command.name)
    table, changes = ("team", command.name), []
    if command.enabled is not None:
        changes.append(Change((*table, "enabled"), command.enabled))
    if command.context is not None:
        changes.append(Change((*table, "context"), command.context or None))
    config.edit(SettingsFile("workspace", command.workspace), changes)


def remove_teammate(config: LiveConfig, workspace: str, name: str) -> None:
    config.edit(SettingsFile("workspace", workspace), _removal(config, workspace, name))


def _removal(config: LiveConfig, workspace: str, name: str) -> list[Change]:
    written = _written_with(config, workspace, name)
    if runs := [key for key, each in written.get("schedules", {}).items() if each.get("agent") == name]:
        advice = "remove those, or give them to another agent"
        raise UsageError(f'"{name}" runs schedules of {workspace} ({", ".join(runs)}); {advice}')
    return [Change(("team", name), action="unset"), Change(("agent", "delegates"), name, "remove")]


def _written_with(config: LiveConfig, workspace: str, name: str) -> dict[str, Any]:
    written = config.read(SettingsFile("workspace", workspace))
    if name not in (team := written.get("team", {})):
        raise NotFound(f'{workspace} has no teammate "{name}". Its teammates: {", ".join(team) or "none"}.')
    return written


def _write_new(config: LiveConfig, name: str, text: str, changes: Sequence[Change]) -> None:
    refuse_keys(changes, config.secret_values())
    path, watched = config.paths.agent_file(name), config.agents.file(name)
    data = validated(config, SettingsFile("agent", name), watched, edited(path, text, changes)).text.encode()
    try:
        if not replace_file(path, data, only_if=lambda: not os.path.lexists(path)):
            raise UsageError(f'the library already has "{name}"; `clai agent set` changes it')
    except OSError as error:
        raise ClaiError(f"cannot save {path}: {error.strerror}") from error
    watched.refresh(written=data)
    config.agents.changed.add(name)
    config.sync(())


def _check_agent_name(name: str) -> None:
    check_name(name, "teammate")
    if name == MAIN_AGENT:
        raise UsageError(f'a teammate cannot be called "{name}"; that is the workspace\'s own agent')


def _require(config: LiveConfig, name: str) -> None:
    if not (is_name(name) and os.path.lexists(config.paths.agent_file(name))):
        hint = suggestion(name, config.agents.names(), "`clai agent create` makes one")
        raise NotFound(f'the agent library has no "{name[:80]}"{hint}')


def _users(config: LiveConfig, name: str) -> dict[str, TeamMember]:
    """Also where it is disabled, or waits for confirmation."""
    teams = {workspace: state.written.settings.team for workspace, state in sorted(config.states.items())}
    return {workspace: team[name] for workspace, team in teams.items() if name in team}


def _set_keys(settings: Settings) -> dict[str, Any]:
    defaults = to_builtins(type(settings)())
    return {key: value for key, value in to_builtins(settings).items() if value != defaults[key]}
