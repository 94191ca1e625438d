"""The tree of the workspace's files, with what the last run changed marked."""

import asyncio
from pathlib import PurePosixPath
from posixpath import basename, dirname
from typing import ClassVar

from rich.text import Text
from textual.binding import BindingType

from clai_tui.protocol.artifacts import BrowseFiles, FileRows, FindFiles
from clai_tui.protocol.changes import Changes, LastChanges
from clai_tui.protocol.fleet import FileEntry
from clai_tui.protocol.plain_text import count, exact
from clai_tui.ui.actions import bindings
from clai_tui.ui.drawer import file_actions
from clai_tui.ui.drawer.changes import CHANGE_MARKS, show_changes, tally
from clai_tui.ui.drawer.long_list import HELD_ROWS, LongList
from clai_tui.ui.drawer.tab import LongTab
from clai_tui.ui.link import Link
from clai_tui.ui.look import Mark, advice, fit, hint, line
from clai_tui.ui.wording import short_number

_HOLDS_CHANGES = Mark("•", "warning")
_DEEPEST_INDENT = 8
_ROOM_FOR_TIMES = 60


class ArtifactsTab(LongTab[FileEntry]):
    BINDINGS: ClassVar[list[BindingType]] = bindings("Artifacts tab", "A file")

    def __init__(self, link: Link, stale: asyncio.Event) -> None:
        super().__init__(link, stale, LongList(self._row, self._open, lines=1), "Words of the path, or *.csv")
        self._opened: set[str] = set()
        self._to_reveal: str | None = None
        self._changes: Changes | None = None
        self._marks: dict[str, Mark] = {}
        self._marks_read_for: object = None

    @property
    def changes_by_itself(self) -> bool:
        return not self.searched

    def forget(self) -> None:
        super().forget()
        self._opened, self._to_reveal, self._marks_read_for = set(), None, None
        self._mark(None)

    async def load(self) -> None:
        asked = workspace, query, reveal = self.workspace, self.searched, self._to_reveal
        browse = BrowseFiles(workspace, "", tuple(self._opened), self.rows.wanted_offset, HELD_ROWS, reveal)
        found = await self.link.call(FindFiles(workspace, query) if query else browse)
        if asked != (self.workspace, self.searched, self._to_reveal):
            return
        self._to_reveal = None
        self.rows.show({entry.path: entry for entry in found.entries}, found.offset, found.total, reveal)
        if self._marks_read_for != (state := (self.link.fleet.cards.get(workspace), found)):
            changes = await self.link.call(LastChanges(workspace))
            if workspace != self.workspace:
                return
            self._marks_read_for = state
            self._mark(changes)
        self.say(self._summary(found, query))

    def _mark(self, changes: Changes | None) -> None:
        if changes != self._changes:
            self._changes = changes
            files = changes.files if changes and not changes.undone_by else ()
            self._marks = dict.fromkeys((up for f in files for up in _folders_above(f.path)), _HOLDS_CHANGES)
            self._marks |= {file.path.rstrip("/"): CHANGE_MARKS[file.change] for file in files}
            self.rows.refresh()
            self.refresh_bindings()

    def _summary(self, found: FileRows, query: str) -> Text:
        if query and not found.complete:
            return advice(f"The first {found.total:,}. Add a word to narrow it.")
        if query:
            return advice(count(found.total, "file") if found.total else "No file matches. Try fewer words.")
        if not found.total:
            words = "No files yet. Ask the agent to write one."
            return advice(words, hint("import_file", "import one", "Artifacts tab"))
        if self._changes and self._marks:
            return Text.assemble(("Last run: ", "muted"), tally(self._changes))
        return Text()

    def _row(self, entry: FileEntry, width: int) -> list[Text]:
        mark, name = self._marks.get(entry.path), line(exact(basename(entry.path)))
        if self.searched:
            left = Text.assemble(name, "  ", line(exact(dirname(entry.path)), "muted"))
        else:
            arrow = "  " if not entry.is_folder else "▾ " if entry.path in self._opened else "▸ "
            left = Text.assemble("  " * min(entry.path.count("/"), _DEEPEST_INDENT), (arrow, "muted"), name)
        if entry.is_folder:
            left.append("/").stylize("primary", -len(name) - 1)
        facts = "" if entry.is_folder else f"{short_number(entry.size)}B"
        if facts and width >= _ROOM_FOR_TIMES:
            facts += f"{self.link.clock.when(entry.modified_at):>14}"
        return [fit(left, Text.assemble((facts, "muted"), " ", mark or " "), width)]

    def _open(self, entry: FileEntry) -> None:
        from clai_tui.ui.drawer.preview import preview

        if entry.is_folder:
            self._opened ^= {entry.path}
            self.rows.refresh()
            self.expire()
        else:
            self.do(preview, self.link, self.workspace, entry.path)

    def _reveal(self, path: str) -> None:
        self._opened.update(_folders_above(path))
        self._to_reveal = path
        self.expire()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        entry = self.rows.selected
        if action in ("browse", "edit", "copy"):
            return entry is not None and not entry.is_folder
        if action in ("copy_path", "remove", "folder_up"):
            return entry is not None
        return self._changes is not None if action == "diff" else super().check_action(action, parameters)

    def action_end_search(self) -> None:
        """On the file that was picked, if the results had the focus."""
        entry = self.rows.selected if self.rows.has_focus else None
        super().action_end_search()
        if entry:
            self._reveal(entry.path)

    def action_folder_up(self) -> None:
        if (entry := self.rows.selected) and not self.searched and (parent := dirname(entry.path)):
            self._reveal(parent)
            self._opened.discard(parent)

    def action_diff(self) -> None:
        if self._changes:
            self.do(show_changes, self.link, self._changes.run)

    def action_import_file(self) -> None:
        async def import_and_reveal(folder: str) -> None:
            if saved := await file_actions.import_file(self.link, self.workspace, folder):
                self._reveal(saved.path)

        entry = self.rows.selected
        inside = entry and entry.is_folder and entry.path in self._opened
        self.do(import_and_reveal, "" if not entry else entry.path if inside else dirname(entry.path))

    def action_browse(self, online: bool) -> None:
        if entry := self.rows.selected:
            self.do(file_actions.open_in_browser, self.link, self.workspace, entry.path, online)

    def action_edit(self) -> None:
        if entry := self.rows.selected:
            self.do(file_actions.edit_file, self.link, self.workspace, entry.path)

    def action_copy(self) -> None:
        if entry := self.rows.selected:
            self.do(file_actions.copy_file, self.link, self.workspace, entry.path)

    def action_copy_path(self) -> None:
        if entry := self.rows.selected:
            file_actions.copy_path(self.link, self.workspace, entry.path)

    def action_remove(self) -> None:
        if entry := self.rows.selected:
            self.do(file_actions.remove_file, self.link, self.workspace, entry.path + "/" * entry.is_folder)


def _folders_above(path: str) -> list[str]:
    return [str(folder) for folder in PurePosixPath(path).parents[:-1]]
