"""Fork, rename, export and import. Files are handled off the event loop, and history in small batches."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing
from functools import partial
from pathlib import Path

import anyio
import msgspec

from clai_tui.config import arrivals, workspaces
from clai_tui.config.disk import replace_file
from clai_tui.config.documents import parse
from clai_tui.config.editing import edited
from clai_tui.config.models.workspace import WorkspaceSettings
from clai_tui.config.paths import SETTINGS_FOLDER
from clai_tui.config.workspace_state import WorkspaceState
from clai_tui.protocol.commands import Change
from clai_tui.protocol.errors import ClaiError, Conflict
from clai_tui.protocol.moving import ExportWorkspace, ForkWorkspace, ImportWorkspace, Moved, RenameWorkspace
from clai_tui.protocol.plain_text import count, storable
from clai_tui.runtime.moving.files import Tally, absolute_path, copy_files
from clai_tui.runtime.moving.packing import FORMAT, Manifest, pack
from clai_tui.runtime.moving.staging import Staging
from clai_tui.runtime.moving.unpacking import Archive, damage_refused
from clai_tui.runtime.services import Services
from clai_tui.sandbox.instructions import NAME, Version
from clai_tui.store.history import Adoption, Batch
from clai_tui.store.renaming import rename_workspace


async def fork(services: Services, command: ForkWorkspace) -> Moved:
    source, tally = _source(services, command.workspace), Tally()
    document = source.written
    if source.waiting_grants():
        document = source.baseline
        tally.notice("Settings that wait for your confirmation were not copied.")
    changes = [Change(("schedules", name, "enabled"), False) for name in document.settings.schedules]
    if changes:
        tally.notice(f"Its schedules are paused, until `clai schedule resume -w {command.name} --all`.")
    if title := document.settings.title:
        changes.append(Change(("title",), f"{title} ({command.name})"))
    changes += workspaces.redirected(document.settings, source.name, command.name)
    settings = edited(document.file, document.text, changes)
    staging = Staging(services.config, services.journal, command.name)
    async with staging.reserved():
        await _off_loop(partial(copy_files, source.folder, staging.folder, tally))
        with _instructions_moving(services, staging.folder, staging.final, source.folder):
            staging.publish(settings)
    return _moved(command.name, staging.final, tally)


def rename(services: Services, command: RenameWorkspace) -> Moved:
    config, store, old, new = services.config, services.journal.store, command.workspace, command.name
    source = _source(services, old)
    workspaces.check_free(config.paths, new)
    if going := store.runs.unfinished(old):
        raise Conflict(f"{old} has an unfinished run, {going[0].id}. Wait for it, or cancel it.")
    config.sync([new])
    folder = source.folder if source.place.adopted else source.folder.with_name(new)
    with _instructions_moving(services, source.folder, folder, source.folder), services.journal.transaction():
        store.workspaces.retire(new, f"{new} (removed)")
        rename_workspace(store.db, old, new)
        workspaces.move_entry(config, old, new)
    problems = workspaces.follow_rename(config, old, new)
    return _moved(new, config.workspace(new).folder, Tally(notices=problems))


async def export(services: Services, command: ExportWorkspace) -> Moved:
    source, target = _source(services, command.workspace), absolute_path(command.path)
    agents = arrivals.travelling_agents(services.config, source.written.settings)
    manifest = Manifest(FORMAT, source.name, source.written.text, agents)
    going = services.journal.store.runs.unfinished(source.name)
    places = source.folder, services.config.paths.database
    tally = await _off_loop(
        partial(pack, target, manifest, *places, services.masker().secrets, command.secret_files)
    )
    if going:
        tally.notice(f"{count(len(going), 'unfinished run')} will arrive as cancelled; nothing stops here.")
    return _moved(source.name, target, tally)


async def import_(services: Services, command: ImportWorkspace, mark: str | None = None) -> Moved:
    """A file called `mark` arrives with it, which tells a move that was cut short that it has."""
    config, tally = services.config, Tally()
    with closing(await _off_loop(partial(Archive, absolute_path(command.path)))) as archive:
        manifest = archive.manifest
        name = command.name or manifest.name
        document = parse(Path("workspace.toml"), manifest.settings, WorkspaceSettings)
        staging = Staging(config, services.journal, name)
        async with staging.reserved():
            batches = await _off_loop(partial(archive.unpack, staging.folder, staging.history, tally))
            tally.runs = await _store_history(services, staging, name, batches)
            names = arrivals.local_names(config, name, manifest.agents)
            changes = arrivals.team_renames(document, names)
            changes += workspaces.redirected(document.settings, manifest.name, name)
            agents = arrivals.new_agents(config, manifest.agents, names)
            if mark:
                replace_file(staging.folder / SETTINGS_FOLDER / mark, b"")
            with _instructions_moving(services, staging.folder, staging.final, None):
                staging.publish(edited(document.file, document.text, changes), doubted=True, agents=agents)
    if os.path.lexists(staging.final / NAME):
        tally.notice(f"Agents follow its {NAME} only once you approve it: see `clai inbox`.")
    for old, new in names.items():
        if old != new:
            tally.notice(f'"{old}" means another agent here, so the imported one is "{new}".')
    return _moved(name, staging.final, tally, tuple(_missing(services, config.states[name])))


def _instructions_moving(
    services: Services, folder: Path, to: Path, original: Path | None
) -> AbstractContextManager[None]:
    """What counted in the original counts there. Of an archive's AGENTS.md, nothing does."""
    instructions = services.sandbox.policy.instructions
    counted = instructions.versions(str(original))[0] if original else Version()
    return instructions.moving(str(folder), str(to), counted)


async def _store_history(services: Services, staging: Staging, name: str, batches: int) -> int:
    staging.begin_history()
    adoption = Adoption(services.journal.store, name)
    for number in range(batches):
        data = await _off_loop((staging.history / str(number)).read_bytes)
        with damage_refused(), services.journal.transaction():
            adoption.add(msgspec.json.decode(data, type=Batch))
    return len(adoption.runs)


def _missing(services: Services, state: WorkspaceState) -> Iterator[str]:
    yield from (error.message for error in state.errors)
    settings = state.written.settings
    for grants in (settings.agent, *settings.team.values()):
        for secret in (*grants.secrets, *grants.env):
            if services.lookup(secret) is None:
                yield f"there is no secret or variable {secret}"
        for path in (*grants.read, *grants.write):
            if not os.path.exists(state.folder / os.path.expanduser(path)):
                yield f"there is nothing at {path}"


def _source(services: Services, name: str) -> WorkspaceState:
    services.config.workspace(name)
    state = services.config.states[name]
    if state.misplaced or state.file.errors:
        raise state.errors[0]
    return state


async def _off_loop[T](work: Callable[[], T]) -> T:
    """A pipe that has stalled must not keep the runtime from stopping."""
    try:
        return await anyio.to_thread.run_sync(work, abandon_on_cancel=True)
    except OSError as error:
        raise ClaiError(f"The workspace could not be copied: {error}.") from error


def _moved(name: str, path: Path, tally: Tally, missing: tuple[str, ...] = ()) -> Moved:
    return Moved(
        workspace=name,
        path=storable(str(path)),
        files=tally.files,
        size=tally.size,
        runs=tally.runs,
        notices=tuple(map(storable, tally.notices)),
        missing=tuple(dict.fromkeys(missing)),
    )
