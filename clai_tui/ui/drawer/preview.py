"""A file of the workspace, in its natural form."""

import csv
import re
from collections.abc import Iterable
from functools import partial
from posixpath import basename
from typing import ClassVar

from msgspec.structs import replace
from textual.binding import BindingType
from textual.widget import Widget
from textual.widgets import Static

from clai_tui.protocol.artifacts import FileView, ViewFile
from clai_tui.protocol.errors import ClaiError
from clai_tui.protocol.plain_text import count, exact
from clai_tui.ui.actions import bindings
from clai_tui.ui.chat.entries import Entry, markdown_entries, text_entries
from clai_tui.ui.chat.reader import Reader
from clai_tui.ui.drawer import file_actions
from clai_tui.ui.drawer.code import code_entries
from clai_tui.ui.drawer.picture import picture_entries
from clai_tui.ui.drawer.table import Table
from clai_tui.ui.link import Link, in_thread
from clai_tui.ui.look import line, passage
from clai_tui.ui.window import Window
from clai_tui.ui.wording import short_number

_FRONT_MATTER = re.compile(r"---\r?\n(.{0,4000}?)\n---\r?\n", re.DOTALL)
_MARGINS = 4
_MOST_PIXELS = 1000


async def preview(link: Link, workspace: str, path: str) -> None:
    await link.app.push_screen_wait(PreviewWindow(link, workspace, path))


class PreviewWindow(Window[None]):
    BINDINGS: ClassVar[list[BindingType]] = bindings("Preview", "A file")
    DEFAULT_CSS = """
    PreviewWindow Static { padding: 0 1; max-height: 4; }
    PreviewWindow #columns { height: 1; background: $surface; }
    PreviewWindow > #frame { border-subtitle-color: $text-muted; }
    """

    def __init__(self, link: Link, workspace: str, path: str) -> None:
        super().__init__(exact(path))
        self._link = link
        self._wanted = ViewFile(workspace, path)
        self._file = (link, workspace, path)
        self._view: FileView | None = None
        self._table: Table | None = None
        self._first_column = 0
        self._note = Static(passage("Reading…", "muted"))
        self._columns = Static(id="columns")
        self._columns.display = False
        self._reader = Reader(follows=False)

    def contents(self) -> Iterable[Widget]:
        yield from (self._note, self._columns, self._reader)

    def on_mount(self) -> None:
        self._read()

    def on_resize(self) -> None:
        if self._view and self._view.picture:
            self._read()
        self.call_after_refresh(self._show_table)

    def _read(self, **changes: object) -> None:
        width, height = (max(cells - _MARGINS, 1) for cells in self.app.size)
        size = {"width": min(width, _MOST_PIXELS), "height": min(2 * height, _MOST_PIXELS)}
        self._wanted = replace(self._wanted, **size, **changes)
        self.run_worker(partial(self._load, self._wanted), exclusive=True)  # type: ignore[arg-type]

    async def _load(self, wanted: ViewFile) -> None:
        try:
            view = await self._link.call(wanted)
        except ClaiError as error:
            self._say(str(error), "error")
            return
        self._table = await in_thread(partial(_table_of, view))
        self._view, self._wanted = view, replace(wanted, page=view.page)
        self._columns.display = self._table is not None
        self._say("" if view.picture else view.note if view.size else "The file is empty.", "warning")
        self.query_one("#frame").border_subtitle = line(self._facts(view))
        self._reader.show([] if self._table else await in_thread(partial(self._entries, view, "")))
        self._reader.action_top()
        self._show_table()
        self.refresh_bindings()
        if view.kind in ("text", "json"):  # readable at once, coloured a moment later
            name = basename(view.path) if view.kind == "text" else "it.json"
            self._reader.show(await in_thread(partial(self._entries, view, name)))

    def _say(self, words: str, role: str) -> None:
        self._note.update(passage(words, role))
        self._note.display = bool(words)

    def _facts(self, view: FileView) -> str:
        facts = [
            view.note if view.picture else "",
            count(self._table.records, "row") if self._table else "",
            f"part {view.page + 1:,} of {view.pages:,}" if view.pages > 1 else "",
            f"{short_number(view.size)}B",
        ]
        return " · ".join(filter(None, facts))

    def _entries(self, view: FileView, highlight_as: str) -> list[Entry]:
        if view.picture:
            shaded = self.app.no_color or self._link.ui.ascii
            return picture_entries(view.picture, shaded=shaded, dark=self.app.current_theme.dark)
        if view.kind not in ("markdown", "html"):
            numbered = view.pages == 1 and view.kind != "binary"
            return code_entries(view.text, numbered=numbered, highlight_as=highlight_as) if view.text else []
        if not view.text and view.size:
            return [
                *text_entries("empty", "This page has no text of its own. Open it in a browser.", "muted")
            ]
        front = None if view.page else _FRONT_MATTER.match(view.text)
        body = view.text[front.end() if front else 0 :].replace("\r\n", "\n")
        return [*text_entries("front", front[1] if front else "", "muted"), *markdown_entries("text", body)]

    def _show_table(self) -> None:
        if table := self._table:
            self._first_column = max(min(self._first_column, table.columns - 1), 0)
            self._columns.update(table.draw_row(self._reader.size.width, 0, self._first_column))
            self._reader.show(table.entries(self._first_column))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if (view := self._view) is None:
            return action not in ("turn", "first_part", "last_part", "shift", "source")
        if action in ("turn", "first_part", "last_part"):
            return view.pages > 1
        if action == "source":
            return self._wanted.source or view.kind in ("markdown", "html", "json", "table")
        if action in ("edit", "copy"):
            return view.kind not in ("image", "binary")
        return action != "shift" or self._table is not None

    def action_turn(self, step: int) -> None:
        self._read(page=max(self._wanted.page + step, 0))

    def action_first_part(self) -> None:
        self._read(page=0)

    def action_last_part(self) -> None:
        self._read(page=2**40)  # the file may have grown

    def action_shift(self, step: int) -> None:
        self._first_column += step
        self._show_table()

    def action_source(self) -> None:
        self._read(source=not self._wanted.source, page=0)

    def action_browse(self, online: bool) -> None:
        self._link.attempt(partial(file_actions.open_in_browser, *self._file, online))

    def action_copy(self) -> None:
        self._link.attempt(partial(file_actions.copy_file, *self._file))

    def action_copy_path(self) -> None:
        file_actions.copy_path(*self._file)

    def action_edit(self) -> None:
        async def edit() -> None:
            await file_actions.edit_file(*self._file)
            if self.is_attached:
                self._read()

        self._link.attempt(edit)

    def action_remove(self) -> None:
        async def remove() -> None:
            if await file_actions.remove_file(*self._file) and self.is_active:
                self.dismiss(None)

        self._link.attempt(remove)


def _table_of(view: FileView) -> Table | None:
    try:
        return Table(view.text, view.header) if view.kind == "table" and view.text else None
    except csv.Error:
        return None
