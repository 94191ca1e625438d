"""A workspace's notes, and recall."""

from msgspec.structs import asdict

from clai_tui.memory.records import FOLDER
from clai_tui.protocol import memory
from clai_tui.protocol.errors import UsageError
from clai_tui.protocol.memory import IndexStatus, MemorySync, Note, NoteInfo, NotePage, RecalledNote
from clai_tui.server.context import Context


async def recall(context: Context, command: memory.Recall) -> list[RecalledNote]:
    if not command.query.strip():
        raise UsageError("The query is empty.")
    hits = await context.runtime.memory.search(command.workspace, command.query, command.limit)
    fields = RecalledNote.__struct_fields__
    return [RecalledNote(**{name: getattr(hit, name) for name in fields}) for hit in hits]


async def list_notes(context: Context, command: memory.ListNotes) -> NotePage:
    feature, name = context.runtime.memory, command.workspace
    now = feature.now(name)
    await feature.run_notes.settle(name)
    page = await feature.index.notes(name, command.offset, command.limit, now)
    return NotePage([NoteInfo(workspace=name, **asdict(note)) for note in page.notes], page.total)


async def show_note(context: Context, command: memory.ShowNote) -> Note:
    return await context.runtime.memory.read(command.workspace, command.path)


async def add_note(context: Context, command: memory.AddNote) -> Note:
    async with context.runtime.undo.by_operator(command.workspace):
        return await context.runtime.memory.add(command.workspace, command.text)


async def remove_note(context: Context, command: memory.RemoveNote) -> memory.RemovedNote:
    context.check_workspace(command.workspace)
    async with context.runtime.undo.by_operator(command.workspace):
        return await context.runtime.memory.remove(command.workspace, command.path, forever=command.forever)


async def sync_memory(context: Context, command: memory.SyncMemory) -> list[MemorySync]:
    context.check_workspace(command.workspace)
    feature, results = context.runtime.memory, []
    for name in [command.workspace] if command.workspace else sorted(context.runtime.config.known):
        await feature.run_notes.settle(name)
        results.append(MemorySync(name, **asdict(await feature.index.sync(name, command.rebuild))))
    return results


def index_status(context: Context, command: memory.GetIndexStatus) -> IndexStatus:
    return IndexStatus(**asdict(context.runtime.memory.index.status()))


async def show_memory(context: Context, command: memory.ShowMemory) -> memory.WorkspaceMemory:
    feature, workspace = context.runtime.memory, context.runtime.config.workspace(command.workspace)
    page = await list_notes(context, memory.ListNotes(workspace.name, limit=1))
    return memory.WorkspaceMemory(
        workspace=workspace.name,
        folder=str(workspace.folder / FOLDER),
        notes=page.total,
        **asdict(feature.settings(workspace.name)),
        pools=workspace.settings.memory.pools,
        shared_with=feature.shared_with(workspace.name),
        problem=feature.run_notes.problems.get(workspace.name),
        index=index_status(context, memory.GetIndexStatus()),
    )
