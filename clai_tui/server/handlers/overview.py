"""Stars, standing problems, the trash, and what happened while nobody looked."""

import os
from collections.abc import Iterator

from msgspec.structs import replace

from clai_tui.config import trash, workspaces
from clai_tui.config.errors import ConfigError
from clai_tui.protocol import overview
from clai_tui.protocol.commands import CreateWorkspace
from clai_tui.protocol.errors import NotFound
from clai_tui.protocol.fleet import Card
from clai_tui.protocol.overview import Absence, Problem, RemovedWorkspace
from clai_tui.protocol.plain_text import storable
from clai_tui.server.context import Context
from clai_tui.store.removed_workspaces import RemovedWorkspaces


def star(context: Context, command: overview.StarWorkspace) -> None:
    context.check_workspace(command.workspace)
    with context.runtime.journal.transaction():
        context.runtime.store.workspaces.set(command.workspace, "starred", command.starred)
    context.runtime.fleet.touch(command.workspace)


def mark_present(context: Context, command: overview.MarkPresent) -> None:
    context.runtime.fleet.presence.mark(command.returned)


def get_absence(context: Context, command: overview.GetAbsence) -> Absence:
    return context.runtime.fleet.presence.absence(command.previous)


def list_problems(context: Context, command: overview.ListProblems) -> list[Problem]:
    context.runtime.config.refresh()
    return [*_of_the_runtime(context), *_of_workspaces(context)]


def list_removed(context: Context, command: overview.ListRemovedWorkspaces) -> list[RemovedWorkspace]:
    return [replace(each, folder=storable(each.folder)) for each in _restorable(context)]


def restore(context: Context, command: overview.RestoreWorkspace) -> Card:
    runtime = context.runtime
    removed = next((each for each in _restorable(context) if each.id == command.id), None)
    if removed is None:
        raise NotFound("That workspace is not in the trash. `clai restore` lists those that are.")
    with runtime.journal.transaction():
        RemovedWorkspaces(runtime.store.db).restore(removed.id, removed.name)
        if removed.adopted:
            workspaces.create(runtime.config, CreateWorkspace(removed.name, removed.folder))
        else:
            workspaces.check_free(runtime.paths, removed.name)
            runtime.config.sync([removed.name])
            trash.take_workspace_back(runtime.paths, removed.name, removed.folder)
    runtime.config.sync([removed.name])
    runtime.inbox.pending()
    return runtime.fleet.cards()[removed.name]


def _restorable(context: Context) -> list[RemovedWorkspace]:
    in_use = {folder for _, folder in context.runtime.config.adopted_folders()}
    removed = RemovedWorkspaces(context.runtime.store.db).all()
    return [each for each in removed if os.path.isdir(each.folder) and each.folder not in in_use]


def _of_the_runtime(context: Context) -> Iterator[Problem]:
    runtime = context.runtime
    sections = {
        runtime.secrets.problem: "secrets",
        runtime.notifier.problem: "notifications",
        runtime.chats.problem: "models",
        runtime.memory.problem: "memory",
        context.listener.problem: "api",
        runtime.hosts.problem: "hosts",
    }
    for words in runtime.fleet.status().problems:
        if words == runtime.config.home_problem():
            yield _mistake(runtime.config.home_errors[0])
        elif words != runtime.skills.problem:  # that one is told for each workspace
            yield Problem(words=words, section=sections.get(words, "doctor"))
    home = runtime.config.home()
    if not home.enabled and not runtime.config.home_errors:
        yield Problem(words="Nothing runs while config.toml has `enabled = false`.", section="general")
    if home.enabled and not home.default_model and (runtime.config.known or not home.hosts):
        yield Problem(words="There is no default model.", section="models" if home.providers else "providers")


def _of_workspaces(context: Context) -> Iterator[Problem]:
    runtime = context.runtime
    for request in runtime.store.requests.pending():
        if request.kind == "login":
            yield Problem(words=request.summary, workspace=request.workspace, request=request.id)
    for name, card in sorted(runtime.fleet.cards().items()):
        state = runtime.config.states[name]
        if state.misplaced:
            yield Problem(words=str(state.errors[0]), workspace=name)
        elif state.errors:
            yield _mistake(state.errors[0], name)
        if str(state.folder) in runtime.sandbox.policy.instructions.held:
            words = "AGENTS.md changed. Agents get the earlier version until you approve the change."
            yield Problem(words=words, workspace=name, section="instructions")
        for schedule in runtime.scheduler.infos(name) if card.paused_schedules else ():
            if schedule.paused_reason:
                words = f"{schedule.name} is paused: {schedule.paused_reason}"
                yield Problem(words=words, workspace=name, section="schedules")


def _mistake(error: ConfigError, workspace: str | None = None) -> Problem:
    return Problem(words=str(error), workspace=workspace, file=storable(str(error.file)))
