"""Renaming, forking, exporting, importing, deleting and restoring workspaces."""

import asyncio
import os
from contextlib import suppress

from clai_tui.protocol import moving
from clai_tui.protocol.commands import RemoveWorkspace
from clai_tui.protocol.errors import ClaiError
from clai_tui.protocol.fleet import Card
from clai_tui.protocol.hosts import ListHosts
from clai_tui.protocol.overview import ListRemovedWorkspaces, RestoreWorkspace
from clai_tui.protocol.plain_text import count
from clai_tui.ui.actions import key_for
from clai_tui.ui.confirm import confirm
from clai_tui.ui.link import Link
from clai_tui.ui.look import passage
from clai_tui.ui.settings.dialogs import report
from clai_tui.ui.settings.form import Field, Form, Values
from clai_tui.ui.settings.picker import Choice, Picker

_CARD_SECONDS = 2


async def rename_workspace(link: Link, name: str) -> None:
    async def save(values: Values) -> moving.Moved | None:
        same = values["name"] == _own_name(name)
        return None if same else await link.call(moving.RenameWorkspace(name, values["name"]))

    intro = "Its history, schedules and spending follow."
    form = Form(f"Rename {name}", [Field("name", "Name", _own_name(name))], save, intro, verb="Rename")
    if moved := await link.app.push_screen_wait(form):
        await _select(link, moved.workspace)
        await tell_moved(link, moved, f"Renamed {name} to {moved.workspace}.")


async def fork_workspace(link: Link, name: str) -> None:
    async def save(values: Values) -> moving.Moved:
        return await link.call(moving.ForkWorkspace(name, values["name"]))

    intro = "The copy has its settings, files and memory, no history, and its schedules paused."
    form = Form(f"Fork {name}", [Field("name", "Name", f"{_own_name(name)}-copy")], save, intro, verb="Fork")
    if moved := await link.app.push_screen_wait(form):
        await _select(link, moved.workspace)
        await tell_moved(link, moved, f"Forked {name} as {moved.workspace}.")


async def export_workspace(link: Link, name: str) -> None:
    async def save(values: Values) -> moving.Moved:
        return await link.call(moving.ExportWorkspace(name, _full(values["path"])))

    intro = "The archive holds its settings, files, memory and history. Secrets stay here."
    form = Form(
        f"Export {name}",
        [Field("path", "New file", f"~/{_own_name(name)}.clai.tar.gz")],
        save,
        intro,
        verb="Export",
    )
    if moved := await link.app.push_screen_wait(form):
        await tell_moved(link, moved, f"Exported {_amounts(moved)} to {moved.path}")


async def import_workspace(link: Link) -> None:
    async def save(values: Values) -> moving.Moved:
        return await link.call(moving.ImportWorkspace(_full(values["path"]), values["name"] or None))

    fields = [
        Field("path", "Archive", example="~/web.clai.tar.gz"),
        Field("name", "Name", example="the name it was exported under", required=False),
    ]
    form = Form(
        "Import a workspace",
        fields,
        save,
        "Its grants and schedules wait in the inbox for you.",
        verb="Import",
    )
    if moved := await link.app.push_screen_wait(form):
        await _select(link, moved.workspace)
        await tell_moved(link, moved, f"Imported {moved.workspace}: {_amounts(moved)}.")


async def delete_workspace(link: Link, card: Card) -> None:
    words = "Its files go to the trash; an adopted folder stays where it is. Its history leaves the Fleet."
    if card.active_runs:
        words += f" This cancels {count(len(card.active_runs), 'run')}."
    if await confirm(link, f"Delete {card.name}?", words):
        files = await link.call(RemoveWorkspace(card.name))
        link.tell(f"Deleted {card.name}; {key_for('Fleet', 'restore')} restores it. Its files are in {files}")


async def restore_workspace(link: Link) -> None:
    others = [host.name for host in await link.call(ListHosts()) if host.state == "connected"]
    removed = await link.call(ListRemovedWorkspaces())
    for reply in (await link.ask_hosts(others, ListRemovedWorkspaces())).values():
        removed += [] if isinstance(reply, ClaiError) else reply
    choices = [
        Choice(str(place), each.name, f"removed {link.clock.when(each.at)}  {each.folder * each.adopted}")
        for place, each in enumerate(removed)
    ]
    if not choices:
        link.tell(f"The trash is empty. {key_for('Fleet', 'delete')} puts a workspace there.")
        return
    intro = "Its files, settings and history come back. Grants and schedules wait in the inbox for you."
    if chosen := await link.app.push_screen_wait(Picker("Restore from the trash", choices, intro)):
        wanted = removed[int(chosen)]
        card = await link.call(RestoreWorkspace(wanted.id), beside=wanted.name)
        await _select(link, card.name)
        link.tell(f"Restored {card.name}.")


async def _select(link: Link, name: str) -> None:
    """Its card comes with the Fleet's next update, just after the reply."""
    with suppress(TimeoutError):
        async with asyncio.timeout(_CARD_SECONDS):
            while name not in link.fleet.cards:
                await asyncio.sleep(0.01)
    if len(link.app.screen_stack) == 1:
        link.go("fleet", name)


async def tell_moved(link: Link, moved: moving.Moved, done: str, where: str = "here") -> None:
    """A toast is too brief for what was left out."""
    if notes := [*moved.notices, *(f"Missing {where}: {lack}" for lack in moved.missing)]:
        await report(link, moved.workspace, passage("\n\n".join([done, *notes])))
    else:
        link.tell(done)


def _own_name(name: str) -> str:
    return name.rpartition("/")[2]


def _full(typed: str) -> str:
    return os.path.abspath(os.path.expanduser(typed))


def _amounts(moved: moving.Moved) -> str:
    return f"{count(moved.files, 'file')} and {count(moved.runs, 'run')}"
