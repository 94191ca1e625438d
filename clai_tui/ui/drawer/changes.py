"""What a run changed, as a coloured diff, and undoing it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import ClassVar

from rich.text import Text
from textual.binding import BindingType
from textual.widget import Widget

from clai_tui.protocol.changes import Changes, FileChange, PathNote, ShowChanges, Undone, UndoRun
from clai_tui.protocol.plain_text import count, exact
from clai_tui.protocol.runs import Run
from clai_tui.ui.actions import bindings
from clai_tui.ui.chat.entries import Entry, text_entries
from clai_tui.ui.chat.reader import Place, Reader
from clai_tui.ui.confirm import confirm
from clai_tui.ui.drawer.code import patch_entries
from clai_tui.ui.link import Link, in_thread
from clai_tui.ui.look import Mark, fit, line
from clai_tui.ui.window import Window

CHANGE_MARKS = {"added": Mark("+", "good"), "modified": Mark("~", "warning"), "deleted": Mark("-", "error")}
_NAMED_PATHS = 6


async def show_changes(link: Link, run: Run | str) -> None:
    """Call it from `link.attempt`. An id may be an undo's."""
    changes = await link.call(ShowChanges(run if isinstance(run, str) else run.id))
    entries = await in_thread(lambda: [*_diff(changes)])
    patch = "".join(file.patch for file in changes.files)
    undoable = changes.run if changes.files else None
    await link.app.push_screen_wait(
        ChangesWindow(link, f"Changes of {changes.run}", entries, undoable, patch)
    )


async def undo_run(link: Link, run: Run | str) -> None:
    """Asks first, and says what happened. Call it from `link.attempt`."""
    if undone := await _ask_and_undo(link, run if isinstance(run, str) else run.id):
        await _report(link, undone)


def tally(changes: Changes) -> Text:
    counts = Counter[str](file.change for file in changes.files)
    parts = ((mark, f"{counts[kind]:,} {kind}") for kind, mark in CHANGE_MARKS.items() if counts[kind])
    return Text(" ").join(Text.assemble(mark, (words, "muted")) for mark, words in parts)


async def _ask_and_undo(link: Link, run: str) -> Undone | None:
    changes = await link.call(ShowChanges(run, patches=False))
    if not changes.files:
        link.tell("No change to a file is recorded for it, so there is nothing to undo.")
        return None
    sure = [f"{CHANGE_MARKS[file.change].symbol} {file.path}" for file in changes.files if not file.doubt]
    doubts = [f"{file.path}: {file.doubt}" for file in changes.files if file.doubt]
    words = f"{_some(sure)}\n\nFiles that were changed since are left alone. An undo can be undone."
    if sure and not await confirm(link, f"Undo {count(len(sure), 'change')} of {run}?", words):
        return None
    words = f"These cannot be told apart from somebody else's work, which would go too.\n\n{_some(doubts)}"
    title = f"{'Also undo' if sure else 'Undo'} {count(len(doubts), 'doubtful change')}?"
    doubtful = bool(doubts) and await confirm(link, title, words)
    return await link.call(UndoRun(run, doubtful)) if sure or doubtful else None


def _some(lines: Sequence[str]) -> str:
    more = [f"and {len(lines) - _NAMED_PATHS:,} more"] if len(lines) > _NAMED_PATHS else []
    return "\n".join([*(exact(each).replace("\n", "\\n") for each in lines[:_NAMED_PATHS]), *more])


async def _report(link: Link, undone: Undone) -> None:
    entries = [
        *_section("Put back", undone.restored, "good"),
        *_section("Changed since, so left alone", undone.changed_since, "warning"),
        *_section("Doubtful, so left alone", undone.doubtful, "warning"),
        *_section("Could not be put back", undone.failed, "error"),
        *([] if undone.id else text_entries("none", "No file was touched.\n")),
        *_limits(undone),
    ]
    title = f"Undo {undone.id} of {undone.run}" if undone.id else f"Undo of {undone.run}"
    await link.app.push_screen_wait(ChangesWindow(link, title, entries, undone.id))


def _section(title: str, paths: Sequence[str | PathNote], role: str) -> Iterator[Entry]:
    if paths:
        yield from text_entries(f"{title}:title", f"{title} ({len(paths):,})", role)
        named = (path if isinstance(path, str) else f"{path.path}: {path.reason}" for path in paths)
        yield from text_entries(title, "\n".join(f"  {exact(each)}" for each in named))
        yield _gap(title)


def _limits(record: Changes | Undone) -> Iterator[Entry]:
    yield from _section("Not covered", record.not_covered, "warning")
    yield from text_entries("warnings", "\n".join(record.warnings), "warning")
    yield from text_entries("coverage", record.coverage, "muted")


def _diff(changes: Changes) -> Iterator[Entry]:
    summary = tally(changes) or Text("No change to a file is recorded for it.")
    if changes.undone_by:
        summary.append(f" · undone by {changes.undone_by}", "warning")
    yield from (Entry("summary", lambda _: summary, ()), _gap("summary"))
    for index, file in enumerate(changes.files):
        yield Entry(f"file:{index}", _draw_heading, (file,))
        yield from text_entries(f"doubt:{index}", file.doubt or "", "warning")
        yield from patch_entries(f"patch:{index}", file.patch)
        yield _gap(str(index))
    yield from _limits(changes)


def _gap(after: str) -> Entry:
    return Entry(f"gap:{after}", lambda _: Text(), ())


def _draw_heading(width: int, file: FileChange) -> Text:
    left = Text.assemble(("── ", "faint"), line(exact(file.path), "bold"), " ")
    return fit(left, Text(f" {file.change}", CHANGE_MARKS[file.change].role), width, "─", "faint")


class _Diff(Reader):
    def to_file(self, direction: int) -> None:
        top = self._places[0].entry if self._places else 0
        ahead = range(top + direction, len(self.entries) if direction > 0 else -1, direction)
        if found := next((index for index in ahead if self.entries[index].draw is _draw_heading), None):
            self._top = Place(found, 0)
            self._lay_out()


class ChangesWindow(Window[None]):
    BINDINGS: ClassVar[list[BindingType]] = bindings("Changes")

    def __init__(self, link: Link, title: str, entries: list[Entry], undoable: str | None, patch: str = ""):
        super().__init__(title)
        self._link = link
        self._undoable = undoable
        self._patch = patch
        self._diff = _Diff(follows=False)
        self._diff.entries = entries

    def contents(self) -> Iterable[Widget]:
        yield self._diff

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action in ("next_file", "copy"):
            return bool(self._patch)
        return action != "undo" or self._undoable is not None

    def action_next_file(self, direction: int) -> None:
        self._diff.to_file(direction)

    def action_copy(self) -> None:
        self._link.copy(self._patch)

    def action_undo(self) -> None:
        async def undo(run: str) -> None:
            if undone := await _ask_and_undo(self._link, run):
                if self.is_active:
                    await self.dismiss(None)
                await _report(self._link, undone)

        self._link.attempt(partial(undo, self._undoable or ""))
