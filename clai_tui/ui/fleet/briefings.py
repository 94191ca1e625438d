"""Windows that list what a person should know, each line leading to its place."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from rich.text import Text
from textual import on
from textual.widget import Widget
from textual.widgets import Static

from clai_tui.protocol.overview import Absence, GetAbsence, ListProblems, Problem
from clai_tui.protocol.plain_text import one_line, printable
from clai_tui.ui.fleet.absence import AbsenceLine, summary
from clai_tui.ui.link import Link
from clai_tui.ui.look import line, passage, state
from clai_tui.ui.rows import Rows
from clai_tui.ui.settings import SECTIONS, WORKSPACE_SECTIONS
from clai_tui.ui.window import Window


class Entry(NamedTuple):
    heading: Text
    words: str


class Briefing(Window[int]):
    """Is dismissed with the place of the entry chosen."""

    AUTO_FOCUS = "Rows"
    DEFAULT_CLASSES = "dialog"
    DEFAULT_CSS = """
    Briefing.dialog > #frame { width: 100; padding: 1 1; }
    Briefing .intro { padding: 0 1; }
    Briefing Rows, Briefing Rows:focus {
        height: auto; max-height: 60vh; margin-top: 1; text-wrap: wrap; text-overflow: fold;
    }
    """

    def __init__(self, title: str, intro: Text, entries: Sequence[Entry]) -> None:
        super().__init__(title)
        self._intro = intro
        self._entries = entries
        self._rows = Rows()
        self._rows.display = bool(entries)

    def contents(self) -> Iterable[Widget]:
        yield from (Static(self._intro, classes="intro"), self._rows)

    def on_mount(self) -> None:
        texts = (Text.assemble(e.heading, "\n" * bool(e.words), passage(e.words)) for e in self._entries)
        self._rows.show({str(place): text for place, text in enumerate(texts)})

    @on(Rows.OptionSelected)
    def _chosen(self) -> None:
        if self._rows.selected and self.is_active:
            self.dismiss(int(self._rows.selected))


async def show_absence(link: Link) -> None:
    await link.app.screen_stack[0].query_one(AbsenceLine).put_away()
    absence, waiting = await link.call(GetAbsence(previous=True)), list(link.fleet.inbox.values())
    entries = [
        Entry(
            _heading(state("waiting"), r.workspace, link.clock.when(r.created_at)), one_line(r.summary, 400)
        )
        for r in waiting
    ]
    entries += _happenings(link, absence)
    title = f"Since you left ({link.clock.when(absence.since)})"
    chosen = await link.app.push_screen_wait(Briefing(title, summary(absence), entries))
    if chosen is not None and chosen < len(waiting):
        link.go("inbox")
    elif chosen is not None:
        link.go("chat", absence.happenings[chosen - len(waiting)].workspace)


async def show_problems(link: Link) -> None:
    problems = await link.call(ListProblems())
    entries = [
        Entry(_heading(Text("▲", "warning"), problem.workspace or "clai", _remedy(problem)), problem.words)
        for problem in problems
    ]
    intro = "Each stays until it is fixed. Open one to go there." if problems else "Nothing is wrong."
    chosen = await link.app.push_screen_wait(Briefing("Problems", Text(intro, "muted"), entries))
    if chosen is None:
        return
    problem = problems[chosen]
    if problem.file:
        await link.edit(Path(problem.file))
    elif problem.request:
        link.go("inbox")
    elif problem.section:
        link.go("workspace_settings" if problem.workspace else "settings", problem.workspace, problem.section)
    else:
        link.go("fleet", problem.workspace)


def _happenings(link: Link, absence: Absence) -> Iterable[Entry]:
    for each in absence.happenings:
        when = link.clock.when(each.at)
        note = when if each.runs == 1 else f"{each.runs:,} times, last {when}"
        yield Entry(_heading(state(each.outcome), each.workspace, note), each.summary)


def _heading(mark: Text, name: str, note: str) -> Text:
    return Text.assemble(mark, " ", line(name, "bold"), (f"  {printable(note)}", "muted"))


def _remedy(problem: Problem) -> str:
    if problem.file:
        return f"→ edit {Path(problem.file).name}"
    if problem.request:
        return "→ inbox"
    sections = WORKSPACE_SECTIONS if problem.workspace else SECTIONS
    return (
        f"→ settings: {sections.get(problem.section, problem.section)}" if problem.section else "→ its card"
    )
