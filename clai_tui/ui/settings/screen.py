"""The settings: sections on the left, the rows of one on the right."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import ClassVar

from rich.text import Text
from textual import on
from textual.binding import BindingType
from textual.containers import Horizontal, Vertical
from textual.widget import Widget
from textual.widgets import Static
from textual.widgets.option_list import Option

from clai_tui.protocol.errors import ClaiError, UsageError
from clai_tui.ui.actions import bindings
from clai_tui.ui.link import Link
from clai_tui.ui.look import line, passage
from clai_tui.ui.rows import Rows
from clai_tui.ui.settings import SECTIONS, WORKSPACE_SECTIONS
from clai_tui.ui.settings.picker import Choice, Picker
from clai_tui.ui.settings.pickers import pick_workspace
from clai_tui.ui.settings.section import Row, Verb
from clai_tui.ui.settings.sections import BY_NAME
from clai_tui.ui.window import Window

_TITLES = SECTIONS | WORKSPACE_SECTIONS
_WIDEST_LABEL = 26
_POLL_SECONDS = 3
"""No event tells of a change to the settings."""


class SettingsScreen(Window[None]):
    AUTO_FOCUS = ""
    BINDINGS: ClassVar[list[BindingType]] = bindings("Settings")
    DEFAULT_CSS = """
    SettingsScreen #sections { width: 19; border-right: solid $panel; }
    SettingsScreen #sections > .option-list--option-disabled { color: $primary; }
    SettingsScreen #section { width: 1fr; padding-left: 1; }
    SettingsScreen #section > Rows { height: auto; max-height: 55%; }
    SettingsScreen #about { padding: 0 1 1 1; max-height: 6; }
    SettingsScreen #detail { height: 1fr; padding: 0 1; }
    SettingsScreen #detail { border-top: solid $panel; }
    """

    def __init__(self, link: Link, section: str | None, workspace: str | None) -> None:
        super().__init__("Settings")
        self._link = link
        self._workspace = workspace
        names = [*(WORKSPACE_SECTIONS if workspace else ()), *SECTIONS]
        self._section = section if section and section in names else names[0]
        self._starts_in_rows = section in names
        self._sections, self._list = Rows(), Rows()
        self._sections.id = "sections"
        self._about, self._detail = Static(id="about"), Static(id="detail")
        self._rows: dict[str, Row] = {}
        self._busy = False
        self._problem = ""

    def contents(self) -> Iterable[Widget]:
        yield Horizontal(self._sections, Vertical(self._about, self._list, self._detail, id="section"))

    def on_mount(self) -> None:
        self._list_sections()
        self._show(self._section)
        self.set_focus(self._list if self._starts_in_rows else self._sections)
        self.set_interval(_POLL_SECONDS, self._poll)

    def _poll(self) -> None:
        is_loading = any(worker.node is self for worker in self.workers)
        if self.is_active and not is_loading and BY_NAME[self._section].polled:
            self.action_reload()

    def _list_sections(self) -> None:
        groups = [(self._workspace, WORKSPACE_SECTIONS)] if self._workspace else []
        options = []
        for heading, sections in (*groups, ("Fleet", SECTIONS)):
            options.append(Option(line(heading, "key"), disabled=True))
            options += [Option(Text(f" {title}"), name) for name, title in sections.items()]
        self._sections.set_options(options)

    def _show(self, section: str, row: str | None = None) -> None:
        self.hold_paint()
        self._section, self._rows = section, {}
        self._sections.highlighted = self._sections.get_option_index(section)
        self._list.show({})
        self._detail.update(passage("Loading…", "muted"))
        self._introduce()
        self.action_reload(row)

    def _introduce(self, problem: str = "") -> None:
        self._problem = problem
        words = passage(problem, "error") if problem else passage(BY_NAME[self._section].about, "muted")
        self._about.update(Text.assemble((_TITLES[self._section], "bold"), "\n", words))

    def action_reload(self, row: str | None = None) -> None:
        self.run_worker(partial(self._load, row), group="rows", exclusive=True)  # type: ignore[arg-type]

    async def _load(self, row: str | None) -> None:
        try:
            rows, problem = await BY_NAME[self._section].rows(self._link, self._workspace or ""), ""
        except ClaiError as error:
            rows, problem = [], str(error)
        before, self._rows = self._rows, {row.id: row for row in rows}
        if problem == self._problem and _looks(before.values()) == _looks(rows):
            return  # an idle screen repaints nothing
        self._introduce(problem)
        width = min(max((_label(r).cell_len for r in rows if r.value), default=0), _WIDEST_LABEL)
        self._list.show({row.id: _row_text(row, width) for row in rows})
        if row in self._rows:
            self._list.highlighted = list(self._rows).index(row)
        self._describe()

    def _describe(self) -> None:
        row = self._rows.get(self._list.selected or "")
        self._detail.update(passage(row.detail if row else "", "muted"))
        self.refresh_bindings()

    @on(Rows.OptionHighlighted)
    def _highlighted(self, event: Rows.OptionHighlighted) -> None:
        if event.option_list is self._list:
            self._describe()
        elif (section := self._sections.selected) and section != self._section:
            self._show(section)

    @on(Rows.OptionSelected)
    def _selected(self, event: Rows.OptionSelected) -> None:
        if event.option_list is self._sections:
            self.action_rows()
        elif row := self._rows.get(event.option_id or ""):
            self._do(row.label, row.verbs)

    def _verbs(self, action: str) -> list[Verb]:
        selected = self._list.selected if self.focused is self._list else None
        rows = [row for row in self._rows.values() if action == "add" or row.id == selected]
        return [verb for row in rows for verb in row.verbs if verb.action == action]

    def _do(self, title: str, verbs: Sequence[Verb]) -> None:
        async def work() -> None:
            try:
                choices = [Choice(str(n), verb.label) for n, verb in enumerate(verbs)]
                if chosen := await self.app.push_screen_wait(Picker(title, choices)) if verbs[1:] else "0":
                    self._link.hold_keys()
                    await verbs[int(chosen)].work()
            finally:
                self._busy = False
                if self.is_attached:
                    self.action_reload()

        if verbs and not self._busy:
            self._busy = True
            self._link.attempt(work, self)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action not in ("edit", "add", "test", "remove") or bool(self._verbs(action))

    def action_edit(self) -> None:
        self._do("Edit", self._verbs("edit"))

    def action_add(self) -> None:
        self._do("Add", self._verbs("add"))

    def action_test(self) -> None:
        self._do("Test", self._verbs("test"))

    def action_remove(self) -> None:
        self._do("Remove", self._verbs("remove"))

    def action_file(self) -> None:
        async def work() -> None:
            own = self._workspace if self._section in WORKSPACE_SECTIONS else None
            if own and "/" in own:
                raise UsageError(f"The settings file of {own} is on another host.")
            paths = self._link.client.paths
            await self._link.edit(paths.workspace_file(own) if own else paths.config_file)

        self._do("File", [Verb("Open", work)])

    def action_sections(self) -> None:
        self.set_focus(self._sections)

    def action_rows(self) -> None:
        self.set_focus(self._list)

    def action_workspace(self) -> None:
        async def work() -> None:
            if workspace := await pick_workspace(self._link):
                self._workspace = workspace
                self._list_sections()
                self._show(self._section if self._section in WORKSPACE_SECTIONS else "agent")

        self._link.attempt(work, self)

    def action_find(self) -> None:
        choices = []
        for name in (*(WORKSPACE_SECTIONS if self._workspace else ()), *SECTIONS):
            place = f"{self._workspace}: " * (name in WORKSPACE_SECTIONS) + _TITLES[name]
            choices.append(Choice(f"{name} ", place))
            for key in (key for sheet in BY_NAME[name].sheets for key in sheet.keys):
                choices.append(Choice(f"{name} {key.name}", key.label, f"{place} · {key.name}"))

        def go(found: str | None) -> None:
            if found:
                self._show(*found.split(" "))
                self.action_rows()

        self.app.push_screen(Picker("Find a setting", choices), go)


def _looks(rows: Iterable[Row]) -> list[Row]:
    return [row._replace(verbs=()) for row in rows]


def _label(row: Row) -> Text:
    return Text("  " * row.depth) + line(row.label)


def _row_text(row: Row, width: int) -> Text:
    if not row.value:
        return Text.assemble(line(row.label, "primary" if row.id.startswith("+") else ""))
    label = _label(row)
    label.truncate(width, overflow="ellipsis", pad=True)
    return Text.assemble(label, "  ", row.value)
