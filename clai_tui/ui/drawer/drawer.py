"""The drawer: one tab at a time, read again when the workspace's card changes."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from typing import ClassVar

from rich.text import Text
from textual import events, on
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Vertical
from textual.widget import Widget
from textual.widgets import Static

from clai_tui.protocol.runs import Run
from clai_tui.ui.actions import bindings
from clai_tui.ui.drawer.agents import AgentsTab
from clai_tui.ui.drawer.artifacts import ArtifactsTab
from clai_tui.ui.drawer.memories import MemoriesTab
from clai_tui.ui.drawer.runs import RunsTab, TasksTab
from clai_tui.ui.drawer.schedules import SchedulesTab
from clai_tui.ui.drawer.tab import Tab
from clai_tui.ui.link import Link
from clai_tui.ui.look import line

_RECHECK_SECONDS, _UNWATCHED_SECONDS = 2, 15
_REST_PER_SECOND_OF_WORK = 20


class Drawer(Vertical):
    BINDINGS: ClassVar[list[BindingType]] = bindings("Drawer")
    DEFAULT_CSS = "Drawer > #tabs { height: 2; text-wrap: nowrap; }"

    def __init__(self, link: Link, reply_to: Callable[[Run], None]) -> None:
        super().__init__(classes="pane")
        self._link = link
        self._stale = asyncio.Event()
        self._tabs: dict[str, Tab] = {
            "agents": AgentsTab(link, self._stale),
            "tasks": TasksTab(link, self._stale),
            "runs": RunsTab(link, self._stale, reply_to),
            "schedules": SchedulesTab(link, self._stale),
            "memories": MemoriesTab(link, self._stale),
            "artifacts": ArtifactsTab(link, self._stale),
        }
        self._chosen: str | None = None
        self._current = ""
        self._workspace: str | None = None
        self._card: object = None
        self._bar = Static(id="tabs")
        self._ends: dict[str, int] = {}
        for tab in self._tabs.values():
            tab.display = False

    @property
    def _names(self) -> list[str]:
        return [*dict.fromkeys(self._link.ui.drawer_tabs)]

    @property
    def _name_wanted(self) -> str:
        names = self._names
        return next(name for name in (self._chosen, self._link.ui.drawer_tab, *names) if name in names)

    @property
    def tab(self) -> Tab:
        return self._tabs[self._current or self._name_wanted]

    @property
    def rows(self) -> Widget:
        """What takes the focus."""
        return self.tab.rows

    def compose(self) -> ComposeResult:
        yield from (self._bar, *self._tabs.values())

    def on_mount(self) -> None:
        self._link.changed.subscribe(self, self._fleet_changed)
        self._arrange()

    def show(self, workspace: str | None) -> None:
        self.display = workspace is not None
        before, self._workspace = self._workspace, workspace
        if workspace and workspace != before:
            self.border_title = line(workspace)
            self._enter(workspace)

    def open_tab(self, name: str) -> None:
        self._link.hold_paint()
        self._chosen = name
        self._arrange()

    def _enter(self, workspace: str) -> None:
        """A slow reply to the tab before is not waited for."""
        self.tab.enter(workspace)
        self.run_worker(self._keep_fresh, group="fresh", exclusive=True)  # type: ignore[arg-type]

    def _fleet_changed(self, _: None) -> None:
        self._arrange()
        if self._card != (card := self._link.fleet.cards.get(self._workspace or "")):
            self._card = card
            self._stale.set()

    @on(events.Resize)
    def _arrange(self) -> None:
        if self._current != self._name_wanted:
            before, focused = self.tab, self.has_focus_within
            self._current = self._name_wanted
            self.tab.display = True
            if focused:
                self.screen.set_focus(self.rows)
            before.display = before is self.tab
            if self._workspace:
                self._enter(self._workspace)
        if (bar := self._draw_bar()) != self._bar.content:
            self._bar.update(bar)

    def _draw_bar(self) -> Text:
        titles = {name: name.capitalize() for name in self._names}
        needed = sum(len(title) + 1 for title in titles.values()) + 1
        if needed > self.size.width and "schedules" in titles:
            titles["schedules"] = "Sched"
        gap = "  " if needed + len(titles) <= self.size.width else " "
        bar, self._ends = Text(f" {gap.join(titles.values())} ", "muted"), {}
        for name, title in titles.items():
            start = bar.plain.index(title)
            self._ends[name] = start + len(title) + 1
            if name == self._current:
                padding = len(gap) - 1
                bar.stylize("badge", start - padding, start + len(title) + padding)
        return Text.assemble(bar)

    async def _keep_fresh(self) -> None:
        """Files, edits by hand and a helper's progress change no card, so they are polled for."""
        while True:
            self._stale.clear()
            started, pause = time.monotonic(), None
            if self._workspace and not self._link.lost:
                if self.screen.is_current:
                    await self.tab.reload()
                if self.tab.changes_by_itself or not self.screen.is_current:
                    rest = _REST_PER_SECOND_OF_WORK * (time.monotonic() - started)
                    pause = max(_RECHECK_SECONDS if self._watched else _UNWATCHED_SECONDS, rest)
            elif self._workspace:
                pause = _RECHECK_SECONDS
            with suppress(TimeoutError):
                await asyncio.wait_for(self._stale.wait(), pause)

    @property
    def _watched(self) -> bool:
        card = self._link.fleet.cards.get(self._workspace or "")
        return self.has_focus_within or bool(card and card.active_runs)

    def on_descendant_focus(self) -> None:
        self._stale.set()

    @on(events.Click, "#tabs")
    def _tab_clicked(self, event: events.Click) -> None:
        self.open_tab(next((name for name, end in self._ends.items() if event.x < end), self._current))
        self.screen.set_focus(self.rows)

    def action_next_tab(self, step: int) -> None:
        names = self._names
        self.open_tab(names[(names.index(self._name_wanted) + step) % len(names)])
