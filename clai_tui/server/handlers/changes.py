"""Diffs and undo."""

from clai_tui.protocol.changes import Changes, LastChanges, ShowChanges, Undone, UndoRun
from clai_tui.server.context import Context


async def show_changes(context: Context, command: ShowChanges) -> Changes:
    return await context.runtime.undo.changes(command.run, command.patches, command.paths)


async def last_changes(context: Context, command: LastChanges) -> Changes | None:
    context.check_workspace(command.workspace)
    return await context.runtime.undo.last_changes(command.workspace)


async def undo_run(context: Context, command: UndoRun) -> Undone:
    return await context.runtime.undo.undo(command.run, command.doubtful)
