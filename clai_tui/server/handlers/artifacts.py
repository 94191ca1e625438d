"""A workspace's files."""

from pathlib import Path

from anyio.to_thread import run_sync
from msgspec.structs import replace

from clai_tui.protocol import artifacts, commands
from clai_tui.protocol.fleet import FileEntry, FilePreview
from clai_tui.runtime.artifacts import edits, tree, views
from clai_tui.runtime.artifacts.reach import locate
from clai_tui.runtime.artifacts.site import Site
from clai_tui.server.context import Context


def _folder(context: Context, workspace: str) -> Path:
    return context.runtime.config.workspace(workspace).folder


async def list_files(context: Context, command: commands.ListFiles) -> list[FileEntry]:
    folder = _folder(context, command.workspace)
    return (await run_sync(tree.browse, folder, command.folder, (), command.offset, command.limit)).entries


async def preview_file(context: Context, command: commands.PreviewFile) -> FilePreview:
    shown = await run_sync(views.preview, _folder(context, command.workspace), command.path)
    masker, text = context.runtime.known_secrets.masker(), shown.text
    if text and shown.truncated:
        text = text[: masker.unfinished_from(text)]
    return replace(shown, text=text and masker.mask(text))


async def browse_files(context: Context, command: artifacts.BrowseFiles) -> artifacts.FileRows:
    folder, rows = _folder(context, command.workspace), (command.offset, command.limit, command.around)
    return await run_sync(tree.browse, folder, command.folder, command.opened, *rows)


async def find_files(context: Context, command: artifacts.FindFiles) -> artifacts.FileRows:
    folder = _folder(context, command.workspace)
    return await run_sync(tree.find, folder, command.query, command.folder, command.limit)


async def view_file(context: Context, command: artifacts.ViewFile) -> artifacts.FileView:
    return await run_sync(views.view, context.runtime.sandbox, _folder(context, command.workspace), command)


async def read_file(context: Context, command: artifacts.ReadFile) -> artifacts.FileChunk:
    is_admin = context.token is None or context.token.scope == "admin"
    withheld = () if is_admin else context.runtime.known_secrets.masker().secrets
    folder = _folder(context, command.workspace)
    return await run_sync(views.read, folder, command.path, command.offset, withheld)


async def upload_part(context: Context, command: artifacts.UploadPart) -> str:
    return await run_sync(edits.add_part, context.runtime.paths, command.upload, command.data)


async def save_file(context: Context, command: artifacts.SaveFile) -> FileEntry:
    runtime, folder = context.runtime, _folder(context, command.workspace)
    async with runtime.undo.by_operator(command.workspace):
        return await run_sync(edits.save, runtime.paths, folder, command)


async def remove_file(context: Context, command: artifacts.RemoveFile) -> artifacts.RemovedFile:
    runtime, folder = context.runtime, _folder(context, command.workspace)
    in_use = [workspace.folder for workspace in runtime.config.known.values()]
    async with runtime.undo.by_operator(command.workspace):
        return await run_sync(edits.remove, runtime.paths, folder, command.workspace, command.path, in_use)


async def serve_file(context: Context, command: artifacts.ServeFile) -> artifacts.ServedFile:
    site = await run_sync(Site, _folder(context, command.workspace), command.path)
    return context.artifacts.open(command.workspace, site, command.online)


async def stop_serving(context: Context, command: artifacts.StopServing) -> int:
    folder = _folder(context, command.workspace)
    page = await run_sync(locate, folder, command.path) if command.path else None
    return context.artifacts.close(command.workspace, page)
