"""Reads a settings file as written, and saves the operator's changes to it."""

import fcntl
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from clai_tui.config.accepted import with_own_edit
from clai_tui.config.cross_checks import home_mistakes
from clai_tui.config.disk import LARGEST_FILE, read_if_present, replace_file
from clai_tui.config.documents import Document, decode, parse, parse_toml
from clai_tui.config.editing import edited, refuse_keys
from clai_tui.config.errors import ConfigError
from clai_tui.config.library import teammates
from clai_tui.config.names import check_name
from clai_tui.config.templates import workspace_template
from clai_tui.config.watched_file import WatchedFile
from clai_tui.config.workspace_state import WorkspaceState
from clai_tui.protocol.commands import Change, SettingsFile
from clai_tui.protocol.errors import ClaiError, Conflict, NotFound, UsageError
from clai_tui.protocol.runs import MAIN_AGENT

if TYPE_CHECKING:
    from clai_tui.config.live import LiveConfig

_ATTEMPTS = 5


def read_as_written(config: LiveConfig, file: SettingsFile) -> dict[str, Any]:
    watched = _fresh(config, file)
    if file.kind == "agent" and watched.data is None and not watched.errors:
        raise NotFound(f'the agent library has no "{file.name}"')
    return parse_toml(watched.path, _text_of(watched))


def save(config: LiveConfig, file: SettingsFile, changes: Sequence[Change]) -> None:
    refuse_keys(changes, config.secret_values())
    for _ in range(_ATTEMPTS):
        if _try_to_save(config, file, changes):
            return
    raise Conflict("not saved: something else keeps changing the file; try again")


def validated(config: LiveConfig, file: SettingsFile, watched: WatchedFile[Any], text: str) -> Document[Any]:
    """Raises what `text` would newly break. A provider that was missing before does not bar other edits."""
    if len(text.encode()) > LARGEST_FILE:
        raise UsageError(f"not saved: {watched.path} would be larger than the limit of 1 MB")
    try:
        document = parse(watched.path, text, watched.model)
        if errors := _cross_check(config, file, document):
            before = _cross_check(config, file, watched.document) if watched.document else []
            for error in errors:
                if error.message not in {old.message for old in before}:
                    raise error
    except ConfigError as error:
        if error.file != watched.path:
            raise
        # The line would be that of a text which is not on disk.
        old = next((old for old in watched.errors if old.message == error.message), None)
        raise old or ConfigError(error.file, None, f"not saved: {error.message}") from None
    return document


def _try_to_save(config: LiveConfig, file: SettingsFile, changes: Sequence[Change]) -> bool:
    watched = _fresh(config, file)
    if watched.saving:
        raise Conflict(f"not saved: another program is saving {watched.path}; try again")
    state = config.states[file.name] if file.kind == "workspace" else None
    if state and state.misplaced:
        raise state.errors[0]
    before = workspace_template() if state and watched.data is None else ""
    before = _text_of(watched) or before
    original, was_waiting = watched.data, bool(state and state.waiting_grants())
    document = validated(config, file, watched, edited(watched.path, before, changes))
    data = document.text.encode()
    if watched.data != original or (data != original and not _replace(config, watched, data)):
        return False
    if state:
        _count_own_edit(state, document, before, changes, was_waiting)
    watched.refresh(written=data)
    if file.kind == "agent":
        config.agents.changed.add(file.name)
    config.sync((), changed=[file.name] if state else (), home_changed=file.kind == "config")
    return True


def _count_own_edit(
    state: WorkspaceState, document: Document[Any], before: str, changes: Sequence[Change], was_waiting: bool
) -> None:
    # What an invalid file granted is unknown, so mending one confirms nothing either.
    if was_waiting or state.errors:
        state.keep(with_own_edit(state.baseline, before, document.text, changes), doubted=was_waiting)
    else:
        state.keep(document, doubted=False)


def _replace(config: LiveConfig, watched: WatchedFile[Any], data: bytes) -> bool:
    try:
        config.paths.state.mkdir(mode=0o700, parents=True, exist_ok=True)
        with open(config.paths.state / "settings.lock", "a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            return replace_file(
                watched.path, data, only_if=lambda: read_if_present(watched.path) == watched.data
            )
    except OSError as error:
        raise ClaiError(f"cannot save {watched.path}: {error.strerror}") from error


def _fresh(config: LiveConfig, file: SettingsFile) -> WatchedFile[Any]:
    if file.kind == "workspace":
        config.workspace(file.name)
        return config.states[file.name].file
    if file.kind == "agent":
        check_name(file.name, "agent")
        if file.name == MAIN_AGENT:
            raise UsageError(f'"{MAIN_AGENT}" is the name of each workspace\'s own agent; choose another')
        config.agents.refresh([file.name])
        if not any(file.name in state.agents() for state in config.states.values()):
            config.agents.forget_if_gone(file.name)
    config.sync(())
    return config.agents.file(file.name) if file.kind == "agent" else config.home_file


def _text_of(watched: WatchedFile[Any]) -> str:
    if watched.errors and not watched.data:
        raise watched.errors[0]
    return decode(watched.path, watched.data or b"")


def _cross_check(config: LiveConfig, file: SettingsFile, document: Document[Any]) -> list[ConfigError]:
    if file.kind == "config":
        return document.errors(home_mistakes(document.settings))
    if file.kind == "agent":
        config.agents.refresh()
        return document.errors(config.agents.mistakes(file.name, document, config.last_good_home))
    config.agents.refresh(teammates(document.settings))
    followed = [s.after.partition("/")[0] for s in document.settings.schedules.values() if s.after]
    config.sync(name for name in followed if name != file.name)
    return config.errors_in(file.name, document)
