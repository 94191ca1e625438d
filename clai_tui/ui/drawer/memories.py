"""The workspace's notes, newest first or as recall ranks them."""

import asyncio
from typing import ClassVar

from rich.text import Text
from textual.binding import BindingType

from clai_tui.protocol import memory
from clai_tui.protocol.memory import IndexStatus, NoteInfo
from clai_tui.protocol.plain_text import count
from clai_tui.ui.actions import bindings
from clai_tui.ui.confirm import confirm
from clai_tui.ui.drawer.file_actions import copy_file, edit_file
from clai_tui.ui.drawer.long_list import HELD_ROWS, LongList
from clai_tui.ui.drawer.tab import LongTab
from clai_tui.ui.link import Link
from clai_tui.ui.look import advice, fit, hint, line, passage
from clai_tui.ui.settings.form import Field, Form, Values

_MOST_RESULTS = 50
_PROGRESS_SECONDS = 0.5
_BAR_CELLS = 10
_WORK = {
    "indexing": "Indexing",
    "downloading": "Fetching the model",
    "loading": "Loading the model",
    "embedding": "Embedding",
}


class MemoriesTab(LongTab[NoteInfo]):
    BINDINGS: ClassVar[list[BindingType]] = bindings("Memories tab")

    def __init__(self, link: Link, stale: asyncio.Event) -> None:
        super().__init__(link, stale, LongList(self._row, self._open, lines=2), "Ask as an agent would")
        self._indexing = False

    @property
    def changes_by_itself(self) -> bool:
        return self._indexing or not self.searched

    async def load(self) -> None:
        asked = self.workspace, self.searched
        reading = asyncio.ensure_future(self._read(*asked))
        try:
            while (await asyncio.wait([reading], timeout=_PROGRESS_SECONDS))[1]:  # it waits for the index
                self.say(_progress(await self.link.call(memory.GetIndexStatus(), asked[0])))
        finally:
            reading.cancel()
        (offset, page), status = reading.result(), await self.link.call(memory.GetIndexStatus(), asked[0])
        if asked == (self.workspace, self.searched):
            self._indexing = status.state in _WORK
            self.rows.show({f"{note.workspace}/{note.path}": note for note in page.notes}, offset, page.total)
            self.say(Text("\n").join(filter(None, (self._summary(page.total), _progress(status)))))

    async def _read(self, workspace: str, query: str) -> tuple[int, memory.NotePage]:
        if query:
            found = await self.link.call(memory.Recall(query, workspace, _MOST_RESULTS))
            return 0, memory.NotePage([*found], len(found))
        offset = self.rows.wanted_offset
        return offset, await self.link.call(memory.ListNotes(workspace, offset, HELD_ROWS))

    def _summary(self, total: int) -> Text:
        if total:
            return advice(count(total, "note") + " recalled, best first" * bool(self.searched))
        if self.searched:
            return advice("Nothing is recalled. Try other words.")
        return advice("No notes yet. Each run leaves one.", hint("add", "add a fact", "Memories tab"))

    def _row(self, note: NoteInfo, width: int) -> list[Text]:
        source = "" if note.workspace == self.workspace else f"{note.workspace} · "
        title = fit(line(note.title, "bold"), line(source + self.link.clock.when(note.date), "muted"), width)
        return [title, line(note.excerpt or note.path, "muted")]

    def _open(self, note: NoteInfo) -> None:
        from clai_tui.ui.drawer.preview import preview

        self.do(preview, self.link, note.workspace, note.path)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action in ("edit", "remove", "copy"):
            return self.rows.selected is not None
        return super().check_action(action, parameters)

    def action_add(self) -> None:
        workspace = self.workspace

        async def save(values: Values) -> None:
            note = await self.link.call(memory.AddNote(workspace, values["text"]))
            self.link.tell(f"Kept as {note.path}.")

        fields = [Field("text", "What every agent here should know", example="Deploys happen on Tuesdays.")]
        self.do(self.app.push_screen_wait, Form(f"Add a fact to {workspace}", fields, save))

    def action_edit(self) -> None:
        if note := self.rows.selected:
            self.do(edit_file, self.link, note.workspace, note.path)

    def action_copy(self) -> None:
        if note := self.rows.selected:
            self.do(copy_file, self.link, note.workspace, note.path)

    def action_remove(self) -> None:
        async def remove(note: NoteInfo) -> None:
            words = f"{note.title}\n\nAgents will no longer recall it. It moves to memory/.history/."
            if await confirm(self.link, f"Delete this note of {note.workspace}?", words):
                removed = await self.link.call(memory.RemoveNote(note.workspace, note.path))
                self.link.tell(f"Moved to {removed.kept_as}.")

        if note := self.rows.selected:
            self.do(remove, note)

    def action_rebuild(self) -> None:
        self.link.send(memory.SyncMemory(self.workspace, rebuild=True), "The index is rebuilt.")
        self.expire()


def _progress(status: IndexStatus) -> Text:
    if status.state not in _WORK:
        return passage(f"By keywords alone: {status.problem}", "warning") if status.problem else Text()
    if not status.total:
        return Text.assemble((f"{_WORK[status.state]}…", "busy"))
    share = min(status.done / status.total, 1)
    filled = int(share * _BAR_CELLS)
    bar = ("━" * filled, "busy"), ("─" * (_BAR_CELLS - filled), "faint")
    return Text.assemble((f"{_WORK[status.state]} ", "busy"), *bar, (f" {int(share * 100)}%", "muted"))
