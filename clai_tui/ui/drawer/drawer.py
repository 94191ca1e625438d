"""The drawer: one list at a time, read again when the workspace's card changes."""

import asyncio
from collections.abc import Callable
from functools import partial
from pathlib import PurePosixPath
from typing import Any, ClassVar

from rich.text import Text
from textual import events, on
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Vertical
from textual.widgets import Static

from clai_tui.protocol import commands
from clai_tui.protocol.errors import ClaiError
from clai_tui.protocol.fleet import FileEntry, ScheduleInfo
from clai_tui.protocol.runs import Run
from clai_tui.ui.actions import bindings
from clai_tui.ui.chat.transcript import RunWindow
from clai_tui.ui.drawer.preview import PreviewWindow
from clai_tui.ui.drawer.tabs import Item, condensed, is_paused, key_of, row, tabs
from clai_tui.ui.link import Link
from clai_tui.ui.look import line, passage
from clai_tui.ui.rows import Rows

_RECHECK_SECONDS = 2


class Drawer(Vertical):
    BINDINGS: ClassVar[list[BindingType]] = bindings("Drawer")
    DEFAULT_CSS = """
    Drawer > #tabs { height: 2; }
    Drawer > #note { padding: 0 1; }
    """

    def __init__(self, link: Link, reply_to: Callable[[Run], None]) -> None:
        super().__init__(classes="pane")
        self._link = link
        self._reply_to = reply_to
        self._tabs = tabs()
        self._tab = self._tabs[0]
        self._workspace: str | None = None
        self._folder = ""
        self._items: dict[str, Item] = {}
        self._card: object = None
        self._stale = asyncio.Event()
        self._bar = Static(id="tabs")
        self._note = Static(id="note")
        self.rows = Rows()

    def compose(self) -> ComposeResult:
        yield from (self._bar, self._note, self.rows)

    def on_mount(self) -> None:
        self._link.changed.subscribe(self, self._fleet_changed)
        self.run_worker(self._keep_fresh())
        self.set_interval(_RECHECK_SECONDS, self._recheck)

    def _recheck(self) -> None:
        """Files, edits by hand and a helper's progress change no card."""
        if not self._items or not all(isinstance(i, Run) and i.finished for i in self._items.values()):
            self._stale.set()

    def show(self, workspace: str | None) -> None:
        self.display = workspace is not None
        if workspace != self._workspace:
            self._workspace = workspace
            self._open("")

    def _fleet_changed(self, _: None) -> None:
        if self._card != (card := self._link.fleet.cards.get(self._workspace or "")):
            self._card = card
            self._stale.set()

    def _open(self, folder: str) -> None:
        self._folder = folder
        self.border_title = line("/".join(filter(None, (self._workspace, folder))))
        names = ((f" {tab.title} ", "badge" if tab is self._tab else "muted") for tab in self._tabs)
        self._bar.update(Text.assemble(" ", *names))
        self._list([], Text())
        self._stale.set()

    async def _keep_fresh(self) -> None:
        while await self._stale.wait():
            self._stale.clear()
            wanted = (self._workspace, self._tab, self._folder)
            if self._workspace and not self._link.lost:
                try:
                    items = condensed(await self._link.call(self._tab.listing(self._workspace, self._folder)))
                    note = Text() if items else self._tab.empty
                except ClaiError as error:
                    items, note = [], passage(str(error), "error")
                if wanted == (self._workspace, self._tab, self._folder):
                    self._list(items, note)

    def _list(self, items: list[Item], note: Text) -> None:
        if note != self._note.content:
            self._note.update(note)
            self._note.display = bool(note)
        known, self._items = self._items, {key_of(item): item for item in items}
        if known != self._items:
            self._draw_rows()
            self.refresh_bindings()

    @on(events.Resize)
    def _draw_rows(self) -> None:
        width = max(self.size.width - 3, 20)
        self.rows.show({key: row(item, width, self._link.clock) for key, item in self._items.items()})

    @property
    def _selected(self) -> Item | None:
        return self._items.get(self.rows.selected or "")

    @on(Rows.OptionHighlighted)
    def _highlighted(self) -> None:
        self.refresh_bindings()

    @on(Rows.OptionSelected)
    def _enter(self) -> None:
        match self._selected:
            case Run() as run:
                self.app.push_screen(RunWindow(self._link, run))
            case FileEntry(path, is_folder=True):
                self._open(path)
            case FileEntry(path):
                self._link.attempt(partial(self._preview, path))
            case ScheduleInfo() as schedule:
                self._link.attempt(partial(self._open_last_run, schedule))

    async def _preview(self, path: str) -> None:
        file = await self._link.call(commands.PreviewFile(self._workspace or "", path))
        self.app.push_screen(PreviewWindow(file))

    async def _open_last_run(self, schedule: ScheduleInfo) -> None:
        if runs := await self._link.call(commands.ListRuns(schedule.workspace, schedule.name, limit=1)):
            self.app.push_screen(RunWindow(self._link, runs[0]))
        else:
            self._link.tell(f"{schedule.name} has not run yet.")

    def _send(self, command: commands.Command[Any]) -> None:
        async def work() -> None:
            await self._link.call(command)
            self._stale.set()

        self._link.attempt(work)

    @on(events.Click, "#tabs")
    def _tab_clicked(self, event: events.Click) -> None:
        end = 1
        for tab in self._tabs:
            if event.x < (end := end + len(tab.title) + 2):
                self._tab = tab
                self._open("")
                break
        self.screen.set_focus(self.rows)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        item = self._selected
        match action:
            case "run_now" | "pause" | "remove_schedule":
                return isinstance(item, ScheduleInfo)
            case "reply":
                return isinstance(item, Run) and not item.parent
            case "cancel_run":
                return isinstance(item, Run) and not item.finished
            case "folder_up":
                return bool(self._folder)
        return True

    def action_next_tab(self, step: int) -> None:
        self._tab = self._tabs[(self._tabs.index(self._tab) + step) % len(self._tabs)]
        self._open("")

    def action_folder_up(self) -> None:
        self._open("/".join(PurePosixPath(self._folder).parts[:-1]))

    def action_run_now(self) -> None:
        if isinstance(schedule := self._selected, ScheduleInfo):
            self._link.send(
                commands.FireSchedule(schedule.workspace, schedule.name), f"Fired {schedule.name}."
            )

    def action_pause(self) -> None:
        if isinstance(schedule := self._selected, ScheduleInfo):
            self._send(commands.PauseSchedules(not is_paused(schedule), schedule.workspace, schedule.name))

    def action_remove_schedule(self) -> None:
        from clai_tui.ui.settings.schedule import remove_schedule

        if isinstance(schedule := self._selected, ScheduleInfo):
            self._link.attempt(partial(remove_schedule, self._link, schedule.workspace, schedule.name))

    def action_reply(self) -> None:
        if isinstance(run := self._selected, Run):
            self._reply_to(run)

    def action_cancel_run(self) -> None:
        if isinstance(run := self._selected, Run):
            self._send(commands.CancelRun(run.id))
