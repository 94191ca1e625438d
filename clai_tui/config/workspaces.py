"""Making, adopting, renaming and removing workspaces."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from clai_tui.config.disk import replace_file
from clai_tui.config.documents import parse
from clai_tui.config.editing import edited, refuse_keys
from clai_tui.config.library import teammates
from clai_tui.config.live import LiveConfig
from clai_tui.config.models.workspace import WorkspaceSettings
from clai_tui.config.names import check_name as check_name
from clai_tui.config.paths import SETTINGS_FOLDER, Paths
from clai_tui.config.places import adoption_problem
from clai_tui.config.saving import validated
from clai_tui.config.teams import add_to_library
from clai_tui.config.templates import workspace_template
from clai_tui.config.templates.workspaces import answered, template_document
from clai_tui.config.trash import place_in_trash
from clai_tui.config.watched_file import WatchedFile
from clai_tui.protocol.commands import Change, CreateWorkspace, SettingsFile
from clai_tui.protocol.errors import ClaiError, UsageError

ARRIVING = ".arriving-"
"""Before the name of a workspace, the hidden folder in which a fork or an import puts it together."""


def check_free(paths: Paths, name: str) -> None:
    check_name(name, "workspace")
    if os.path.lexists(paths.workspaces / name):
        raise UsageError(f'there is already a workspace "{name}"')
    if os.path.lexists(paths.workspaces / (ARRIVING + name)):
        raise UsageError(f'a workspace "{name}" is being forked or imported')


def create(config: LiveConfig, command: CreateWorkspace) -> None:
    check_free(config.paths, command.name)
    folder = None if command.folder is None else _adoptable(config, command.folder)
    file, changes = SettingsFile("workspace", command.name), _first_settings(command)
    refuse_keys(changes, config.secret_values())
    config.sync([command.name])
    unwritten = WatchedFile(config.paths.workspace_file(command.name), WorkspaceSettings)
    if command.answers and not command.template:
        raise UsageError("answers are for a template; name one")
    text = _from_template(config, command, folder) if command.template else workspace_template()
    document = parse(unwritten.path, text, WorkspaceSettings)
    added = [n for n in teammates(document.settings) if not os.path.lexists(config.paths.agent_file(n))]
    try:
        for name in added:
            add_to_library(config, name)
        validated(config, file, unwritten, edited(unwritten.path, text, changes))
        _make(config, command.name, folder, text if command.template else None, changes)
    except ClaiError:
        for name in added:
            config.paths.agent_file(name).unlink(missing_ok=True)
            config.agents.forget_if_gone(name)
        raise


def remove(config: LiveConfig, name: str) -> str:
    """Returns where the files are now."""
    folder = config.workspace(name).folder
    entry = config.paths.workspaces / name
    try:
        if entry.is_symlink():
            entry.unlink()
        else:
            shutil.move(entry, folder := place_in_trash(config.paths, name))
    except OSError as error:
        raise ClaiError(f"cannot remove {entry}: {error.strerror or error}") from error
    # A later workspace of this name must not inherit the private /tmp.
    shutil.rmtree(config.paths.scratch(name), ignore_errors=True)
    config.sync([name])
    return str(folder)


def move_entry(config: LiveConfig, old: str, new: str) -> None:
    """Rename the folder, or the link to an adopted one. What waited for confirmation goes on waiting."""
    paths, state = config.paths, config.states[old]
    try:
        state.copy_record(new, state.folder if state.place.adopted else state.folder.with_name(new))
        os.rename(paths.workspaces / old, paths.workspaces / new)
    except OSError as error:
        raise ClaiError(f"cannot rename {paths.workspaces / old}: {error.strerror}") from error
    shutil.rmtree(paths.scratch(new), ignore_errors=True)
    with suppress(OSError):
        os.rename(paths.scratch(old), paths.scratch(new))


def follow_rename(config: LiveConfig, old: str, new: str) -> list[str]:
    """Point every `after` at the new name, and return what stood in the way."""
    config.sync([old, new])
    problems = []
    for name, state in list(config.states.items()):
        if changes := redirected(state.written.settings, old, new):
            try:
                config.edit(SettingsFile("workspace", name), changes)
            except ClaiError as error:
                problems.append(f'{name} still has `after = "{old}"`: {error}')
    return problems


def redirected(settings: WorkspaceSettings, old: str, new: str) -> list[Change]:
    return [
        Change(("schedules", name, "after"), new + schedule.after.removeprefix(old))
        for name, schedule in settings.schedules.items()
        if schedule.after and schedule.after.partition("/")[0] == old
    ]


def _from_template(config: LiveConfig, command: CreateWorkspace, folder: Path | None) -> str:
    assert command.template
    if folder and os.path.lexists(folder / SETTINGS_FOLDER):
        raise UsageError(f"{folder} has settings of its own, which a template would replace")
    template, changes = template_document(command.template), answered(command.template, command.answers)
    if command.instructions:
        own = next(change for change in changes if change.path == ("agent", "instructions"))
        changes.append(Change(own.path, f"{own.value}\n{command.instructions}\n"))
    refuse_keys(changes, config.secret_values())
    return edited(template.file, template.text, changes)


def _make(
    config: LiveConfig, name: str, folder: Path | None, text: str | None, changes: list[Change]
) -> None:
    entry, file = config.paths.workspaces / name, config.paths.workspace_file(name)
    try:
        entry.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if folder:
            entry.symlink_to(folder, target_is_directory=True)
        else:
            entry.mkdir(mode=0o700)
    except OSError as error:
        raise ClaiError(f"cannot create {entry}: {error.strerror}") from error
    try:
        if text:
            replace_file(file, text.encode())
            config.confirm(name, config.workspace(name).unconfirmed)  # an adopted folder would wait
        if changes or not os.path.lexists(file):
            config.edit(SettingsFile("workspace", name), changes)
    except ClaiError, OSError:
        if folder:
            entry.unlink()
        else:
            shutil.rmtree(entry)
        raise
    finally:
        config.sync([name])


def _first_settings(command: CreateWorkspace) -> list[Change]:
    values = {
        ("title",): command.title,
        ("agent", "model"): command.model,
        ("agent", "instructions"): None if command.template else command.instructions,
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
