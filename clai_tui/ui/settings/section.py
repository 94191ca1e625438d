"""What a section of the settings screen is made of."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Any, Literal, NamedTuple

from rich.text import Text

from clai_tui.config.documents import value_at
from clai_tui.protocol.commands import Command, SettingsFile
from clai_tui.protocol.fleet import Finding
from clai_tui.ui.confirm import confirm
from clai_tui.ui.link import Link
from clai_tui.ui.look import line
from clai_tui.ui.settings.editor import CONFIG, Editor, read, unset_words
from clai_tui.ui.settings.sheet import Sheet

Work = Callable[[], Awaitable[object]]
_LEVELS = {"ok": ("✓", "good"), "warning": ("▲", "warning"), "error": ("✗", "error")}


class Verb(NamedTuple):
    label: str
    work: Work
    action: Literal["", "edit", "add", "test", "remove"] = ""
    """The key that does it without the menu."""


class Row(NamedTuple):
    id: str
    label: str
    value: Text
    detail: str = ""
    verbs: Sequence[Verb] = ()
    depth: int = 0


class Section(NamedTuple):
    about: str
    rows: Callable[[Link, str], Awaitable[list[Row]]]
    """Is given the workspace, which the fleet's sections ignore."""
    sheets: tuple[Sheet, ...] = ()
    """Of the forms that it opens."""
    polled: bool = True


def adding(label: str, work: Work, detail: str = "") -> Row:
    return Row(f"+{label}", f"+ {label}", Text(), detail, [Verb(label, work, "add")])


def sending(link: Link, command: Command[Any], done: str) -> Work:
    async def work() -> None:
        await link.call(command)
        link.tell(done)

    return work


def removing(link: Link, name: str, consequence: str, work: Work, label: str = "Remove") -> Verb:
    async def if_sure() -> None:
        if await confirm(link, f"{label} {name}?", consequence):
            await work()

    return Verb(label, if_sure, "remove")


def marked(level: str, words: str, more: str = "") -> Text:
    symbol, role = _LEVELS.get(level, ("○", "muted"))
    return Text.assemble(line(f"{symbol} {words}", role), "  " * bool(more), line(more, "muted"))


def findings_text(findings: Sequence[Finding]) -> Text:
    return Text("\n").join(marked(f.level, f.name, f"{f.detail} {f.fix}") for f in findings)


async def key_rows(link: Link, title: str, sheet: Sheet, file: SettingsFile = CONFIG) -> list[Row]:
    """A row for each key with its value, which opens the form at that key."""

    async def edit(focus: str) -> None:
        if await Editor(link, sheet, file).open(title, focus=focus):
            await link.read_ui()

    table, rows = await read(link, file), []
    for key in sheet.keys:
        shape, value = sheet.shape(key), value_at(table, key.path)
        text = shape.text(value).replace("\n", ", " if shape.has_items else " ") if value is not None else ""
        shown = line(text) if text else line(unset_words(sheet, key) or "none", "muted")
        verb = Verb("Edit", partial(edit, key.name), "edit")
        rows.append(Row(key.name, key.label, shown, f"{key.help}\n{key.name}".strip(), [verb]))
    return rows


def plain(title: str, about: str, sheet: Sheet, in_workspace: bool = False) -> Section:
    async def rows(link: Link, workspace: str) -> list[Row]:
        if in_workspace:
            return await key_rows(link, f"{workspace}: {title}", sheet, SettingsFile("workspace", workspace))
        return await key_rows(link, title, sheet)

    return Section(about, rows, (sheet,))
