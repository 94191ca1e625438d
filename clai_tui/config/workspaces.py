"""Making, adopting and removing workspaces, and adding teammates."""

import os
import shutil
import time
from itertools import count
from pathlib import Path

from clai_tui.config.disk import replace_file
from clai_tui.config.editing import edited, refuse_keys
from clai_tui.config.errors import suggestion
from clai_tui.config.live import LiveConfig
from clai_tui.config.models.workspace import WorkspaceSettings
from clai_tui.config.names import check_name as check_name
from clai_tui.config.places import adoption_problem
from clai_tui.config.saving import validated
from clai_tui.config.templates import agent_templates, workspace_template
from clai_tui.config.watched_file import WatchedFile
from clai_tui.protocol.commands import AddTeammate, Change, CreateWorkspace, SettingsFile
from clai_tui.protocol.errors import ClaiError, NotFound, UsageError
from clai_tui.protocol.runs import MAIN_AGENT


def create(config: LiveConfig, command: CreateWorkspace) -> None:
    check_name(command.name, "workspace")
    entry = config.paths.workspaces / command.name
    if os.path.lexists(entry):
        raise UsageError(f'there is already a workspace "{command.name}"')
    file, changes = SettingsFile("workspace", command.name), _first_settings(command)
    refuse_keys(changes, config.secret_values())
    config.sync([command.name])
    unwritten = WatchedFile(config.paths.workspace_file(command.name), WorkspaceSettings)
    validated(config, file, unwritten, edited(unwritten.path, workspace_template(), changes))
    folder = None if command.folder is None else _adoptable(config, command.folder)
    try:
        entry.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if folder:
            entry.symlink_to(folder, target_is_directory=True)
        else:
            entry.mkdir(mode=0o700)
    except OSError as error:
        raise ClaiError(f"cannot create {entry}: {error.strerror}") from error
    try:
        if changes or not os.path.lexists(unwritten.path):
            config.edit(file, changes)
    except ClaiError:
        if folder:
            entry.unlink()
        else:
            shutil.rmtree(entry)
        raise
    finally:
        config.sync([command.name])


def remove(config: LiveConfig, name: str) -> str:
    """Returns where the files are now."""
    folder = config.workspace(name).folder
    entry = config.paths.workspaces / name
    try:
        if entry.is_symlink():
            entry.unlink()
        else:
            config.paths.trash.mkdir(mode=0o700, exist_ok=True)
            stem = f"{name[:50]}-{time.strftime('%Y%m%d-%H%M%S')}"
            places = (config.paths.trash / (f"{stem}-{n}" if n > 1 else stem) for n in count(1))
            folder = next(place for place in places if not os.path.lexists(place))
            shutil.move(entry, folder)
    except OSError as error:
        raise ClaiError(f"cannot remove {entry}: {error.strerror or error}") from error
    # A later workspace of this name must not inherit the private /tmp.
    shutil.rmtree(config.paths.scratch(name), ignore_errors=True)
    config.sync([name])
    return str(folder)


def add_teammate(config: LiveConfig, command: AddTeammate) -> None:
    name = command.name
    check_name(name, "teammate")
    if name == MAIN_AGENT:
        raise UsageError(f'a teammate cannot be called "{name}"; that is the workspace\'s own agent')
    workspace = SettingsFile("workspace", command.workspace)
    delegates = config.read(workspace).get("agent", {}).get("delegates")
    changes = [Change(("team", name, "enabled"), True)]
    if delegates is not None:
        changes.append(Change(("agent", "delegates"), name, "add"))
    if not os.path.lexists(config.paths.agent_file(name)):
        _add_to_library(config, name, command.instructions)
    elif (shared := config.library().get(name)) and command.instructions not in (
        None,
        "",
        shared.instructions,
    ):
        # Other workspaces use the library's file, so these instructions hold for this one alone.
        changes.append(Change(("team", name, "context"), command.instructions))
    config.edit(workspace, changes)


def _add_to_library(config: LiveConfig, name: str, instructions: str | None) -> None:
    path, templates = config.paths.agent_file(name), agent_templates()
    if instructions and instructions.strip():
        changes = [Change(("instructions",), instructions)]
        refuse_keys(changes, config.secret_values())
        text = edited(path, "", changes)
    elif name in templates:
        text = templates[name].read_text(encoding="utf-8")
    else:
        choices = sorted({*config.agents.names(), *templates})
        hint = suggestion(name, choices, "give instructions to make a new one")
        raise NotFound(f'there is no agent or template "{name}"{hint}')
    watched = config.agents.file(name)
    validated(config, SettingsFile("agent", name), watched, text)
    try:
        replace_file(path, text.encode(), only_if=lambda: not os.path.lexists(path))
    except OSError as error:
        raise ClaiError(f"cannot save {path}: {error.strerror}") from error
    watched.refresh(written=text.encode())
    config.agents.changed.add(name)


def _first_settings(command: CreateWorkspace) -> list[Change]:
    values = {
        ("title",): command.title,
        ("agent", "model"): command.model,
        ("agent", "instructions"): command.instructions,
    }
    return [
        *(Change(path, value) for path, value in values.items() if value),
        *(Change(("agent", "read"), path, "add") for path in command.read),
        *(Change(("agent", "write"), path, "add") for path in command.write),
    ]


def _adoptable(config: LiveConfig, typed: str) -> Path:
    expanded = os.path.expanduser(typed)
    if not os.path.isabs(expanded):
        raise UsageError(f'give the folder to adopt by its full path, not as "{typed}"')
    if not os.path.isdir(expanded):
        raise UsageError(f"{expanded} is not a folder")
    folder = os.path.realpath(expanded)
    config.refresh()
    if problem := adoption_problem(config.paths, folder, config.adopted_folders()):
        raise UsageError(problem)
    return Path(folder)
