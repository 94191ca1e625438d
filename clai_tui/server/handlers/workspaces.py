"""Workspaces, their agents and their files."""

from collections.abc import AsyncGenerator

from clai_tui.config import workspaces
from clai_tui.config.composer_files import ComposerFiles
from clai_tui.config.models.agent import AgentSettings
from clai_tui.protocol import commands
from clai_tui.protocol.fleet import AgentInfo, Card
from clai_tui.runtime.model_choice import preferred_model
from clai_tui.server.context import Context
from clai_tui.store.removed_workspaces import RemovedWorkspaces


def follow_fleet(context: Context, command: commands.FollowFleet) -> AsyncGenerator[bytes]:
    return context.runtime.fleet.follow()


def list_workspaces(context: Context, command: commands.ListWorkspaces) -> list[Card]:
    context.runtime.config.refresh()
    context.runtime.inbox.pending()
    return sorted(context.runtime.fleet.cards().values(), key=lambda card: card.name)


def create(context: Context, command: commands.CreateWorkspace) -> Card:
    workspaces.create(context.runtime.config, command)
    context.runtime.inbox.pending()
    return context.runtime.fleet.cards()[command.name]


async def remove(context: Context, command: commands.RemoveWorkspace) -> str:
    runtime, name = context.runtime, command.workspace
    context.check_workspace(name)
    while unfinished := runtime.store.runs.unfinished(name):
        await runtime.supervisor.cancel(unfinished[-1].id, "Its workspace was removed.")
    with runtime.journal.transaction():
        adopted = runtime.config.states[name].place.adopted
        folder = workspaces.remove(runtime.config, name)
        RemovedWorkspaces(runtime.store.db).add(name, folder, adopted, runtime.journal.clock.now())
        runtime.store.workspaces.retire(name, f"{name} (removed)")
    ComposerFiles(runtime.paths.state).remove(name)
    return folder


def mark_seen(context: Context, command: commands.MarkSeen) -> None:
    context.check_workspace(command.workspace)
    context.runtime.cards.mark_seen(command.workspace)
    context.runtime.fleet.touch(command.workspace)


def list_agents(context: Context, command: commands.ListAgents) -> list[AgentInfo]:
    config = context.runtime.config

    def info(name: str, agent: AgentSettings, enabled: bool = True) -> AgentInfo:
        return AgentInfo(
            name=name,
            description=agent.description,
            model=preferred_model(config.home(), agent),
            enabled=enabled,
            shell=agent.shell,
            sandbox=agent.sandbox,
            network=agent.network,
            read=agent.read,
            write=agent.write,
        )

    library = config.library()
    if command.workspace is None:
        return [info(name, agent) for name, agent in sorted(library.items())]
    workspace = config.workspace(command.workspace)
    benched = [name for name in workspace.settings.team if name not in workspace.team and name in library]
    return [
        *(info(*member) for member in workspace.team.items()),
        *(info(n, library[n], False) for n in benched),
    ]
