"""Forking, renaming, exporting and importing workspaces. Their code is loaded on first use."""

from msgspec.structs import replace

from clai_tui.config.composer_files import ComposerFiles
from clai_tui.protocol import moving
from clai_tui.protocol.errors import UsageError
from clai_tui.server.context import Context


async def fork(context: Context, command: moving.ForkWorkspace) -> moving.Moved:
    from clai_tui.runtime.moving import transfers

    return await transfers.fork(context.runtime.services, command)


def rename(context: Context, command: moving.RenameWorkspace) -> moving.Moved:
    from clai_tui.runtime.moving import transfers

    moved = transfers.rename(context.runtime.services, command)
    ComposerFiles(context.runtime.paths.state).rename(command.workspace, command.name)
    return moved


async def export(context: Context, command: moving.ExportWorkspace) -> moving.Moved:
    from clai_tui.runtime.moving import transfers

    return await transfers.export(context.runtime.services, command)


async def import_(context: Context, command: moving.ImportWorkspace) -> moving.Moved:
    from clai_tui.runtime.moving import transfers

    moved = await transfers.import_(context.runtime.services, command)
    return replace(moved, missing=(*moved.missing, *await _missing_skills(context, moved.workspace)))


async def _missing_skills(context: Context, workspace: str) -> list[str]:
    config = context.runtime.config
    settings = config.states[workspace].written.settings
    team = [agent for name, agent in config.library().items() if name in settings.team]
    wanted = {skill for agent in (settings.agent, *settings.team.values(), *team) for skill in agent.skills}
    missing = []
    if wanted:
        catalog = await context.runtime.skills.sources.read(lambda catalog: catalog)
        for skill in sorted(wanted):
            try:
                catalog.find(skill)
            except UsageError as error:
                missing.append(str(error))
    return missing
