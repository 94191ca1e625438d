"""The Fleet, the chat and the drawer: side by side, as many as fit."""

from functools import partial
from typing import TYPE_CHECKING, ClassVar

from textual import events, on
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal
from textual.widget import Widget

from clai_tui.client.launch import connect
from clai_tui.protocol.commands import MarkSeen
from clai_tui.protocol.runs import Run
from clai_tui.ui.actions import bindings
from clai_tui.ui.chat.pane import ChatPane
from clai_tui.ui.fleet.grid import FleetGrid
from clai_tui.ui.fleet.header import Header
from clai_tui.ui.footer import Footer
from clai_tui.ui.link import Link, Pane, Place, in_thread
from clai_tui.ui.painting import SettlingScreen
from clai_tui.ui.timers import after

if TYPE_CHECKING:
    from clai_tui.ui.drawer.drawer import Drawer

_TWO_PANES, _THREE_PANES = 110, 170
_CARD_FIRST_SECONDS = 0.04
"""The selection is painted before the chat beside it follows."""
_NEED_A_WORKSPACE = {"drawer", "add_schedule", "grant_folder", "add_teammate", "next_pane", "terminal"}


class MainScreen(SettlingScreen[None]):
    AUTO_FOCUS = "FleetGrid"
    BINDINGS: ClassVar[list[BindingType]] = bindings("Main screen", "Anywhere")
    DEFAULT_CSS = """
    MainScreen > Horizontal { height: 1fr; }
    MainScreen .pane { width: 1fr; border: round $panel; border-title-color: $foreground 60%; }
    MainScreen .pane:focus-within { border: round $primary; border-title-color: $primary; }
    MainScreen .pane { border-title-style: bold; border-subtitle-color: $foreground 60%; }
    """

    def __init__(self, link: Link, banner: str | None) -> None:
        super().__init__()
        self._link = link
        self._banner = banner
        self._pane: Pane = "fleet"
        self._shown: set[Pane] = set()
        self._greeted = False
        self._lost = False
        self.grid = FleetGrid(link)
        self.chat = ChatPane(link)
        self.chat.display = False
        self.drawer: Drawer | None = None

    def compose(self) -> ComposeResult:
        yield Header(self._link, self._banner)
        yield Horizontal(self.grid, self.chat)
        yield Footer()

    def on_mount(self) -> None:
        self._link.changed.subscribe(self, self._fleet_changed)
        self._fleet_changed(None)

    def _fleet_changed(self, _: None) -> None:
        status = self._link.fleet.status
        if status and not self._greeted:
            self._greeted = True
            if status.enabled and not status.providers:
                self._link.attempt(self._first_start)
        if self._lost != bool(self._link.lost):
            self._lost = not self._lost
            self.refresh_bindings()

    # Panes

    async def _add_drawer(self) -> None:
        """On first use: most screens start without it. Textual evaluates this signature's annotations."""
        if self.drawer is None:
            from clai_tui.ui.drawer.drawer import Drawer

            self.drawer = Drawer(self._link, self._reply_to)
            self.drawer.display = False
            await self.query_one(Horizontal).mount(self.drawer)
            self._arrange()

    def _arrange(self) -> None:
        width, workspace = self.size.width, self.grid.selected
        shown: set[Pane] = {self._pane}
        if workspace and width >= _THREE_PANES:
            shown = {"fleet", "chat", "drawer"}
        elif workspace and width >= _TWO_PANES:
            shown = {"chat", "drawer" if self._pane == "drawer" else "fleet"}
        if wide_table := self.grid.as_table and self._pane == "fleet":
            shown = {"fleet", "chat"} if workspace and width >= _THREE_PANES else {"fleet"}
        if shown != self._shown:
            self._shown = shown
            self.hold_paint()
        self.grid.display = "fleet" in shown
        self.grid.styles.width = (
            "1fr" if len(shown) == 1 else 110 if wide_table else 75 if width >= 200 else 41
        )
        self.chat.show(workspace if "chat" in shown else None)
        if self.drawer:
            self.drawer.styles.width = "1fr" if len(shown) == 1 else 46
            self.drawer.show(workspace if "drawer" in shown else None)
        elif "drawer" in shown:
            self.call_later(self._add_drawer)

    def _go(self, pane: Pane, widget: Widget) -> None:
        if pane == "chat":
            self._mark_seen()
        self._pane = pane
        self._arrange()
        self.set_focus(widget)

    def _stops(self) -> list[tuple[Pane, Widget]]:
        stops: list[tuple[Pane, Widget]] = [("fleet", self.grid)]
        stops += [("chat", self.chat.composer), ("chat", self.chat.transcript)]
        return [*stops, ("drawer", self.drawer.rows)] if self.drawer else stops

    def on_resize(self) -> None:
        self._arrange()

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        pane = next((pane for pane, widget in self._stops() if widget is self.focused), self._pane)
        if pane != self._pane and self.focused:
            self._go(pane, self.focused)

    @on(FleetGrid.Selected)
    def _selection_changed(self) -> None:
        # Away from the grid, it changes only when the workspace is removed: stop typing into the next one.
        if self._pane == "fleet" and self.chat.display:
            after(_CARD_FIRST_SECONDS, self, self._arrange)
        else:
            self._go("fleet", self.grid)
        self.refresh_bindings()

    @on(FleetGrid.Opened)
    def _open_chat(self) -> None:
        self._go("chat", self.chat.composer)

    def _reply_to(self, run: Run) -> None:
        self._open_chat()
        self.chat.reply_to(run)

    def _mark_seen(self) -> None:
        """Only on a key or a click: a chat left open in a detached terminal is seen by nobody."""
        if self.grid.selected and not self._link.lost:
            self._link.send(MarkSeen(self.grid.selected))

    async def go(self, place: Place, workspace: str | None = None, section: str | None = None) -> None:
        match place:
            case "fleet" | "chat" | "drawer":
                await self._show_pane(place, workspace)
            case "help" | "palette":
                await self.app.run_action(place)
            case "settings":
                from clai_tui.ui.settings import open_settings

                open_settings(self._link, section)
            case "workspace_settings":
                from clai_tui.ui.settings import open_settings

                open_settings(self._link, section, workspace or self.grid.selected)
            case _:
                from clai_tui.ui.pages import open_page

                open_page(self._link, place)

    async def _show_pane(self, pane: Pane, workspace: str | None) -> None:
        self._link.close_windows()
        if workspace and workspace != self.grid.selected:
            with self.grid.prevent(FleetGrid.Selected):
                self.grid.select(workspace)
            self.refresh_bindings()
        if self.grid.selected:
            if pane == "drawer":
                await self._add_drawer()
            self._go(*next(stop for stop in self._stops() if stop[0] == pane))

    # Actions

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "start_runtime":
            return self._lost
        if action == "back":
            return self.focused is not self.grid
        if parameters == ("workspace_settings",):
            return self.grid.selected is not None
        return action not in _NEED_A_WORKSPACE or self.grid.selected is not None

    def action_back(self) -> None:
        if self._pane == "chat":
            self._mark_seen()
        self._go("fleet", self.grid)

    async def action_next_pane(self, step: int) -> None:
        await self._add_drawer()
        stops = self._stops()
        place = next((i for i, (_, widget) in enumerate(stops) if widget is self.focused), 0)
        self._go(*stops[(place + step) % len(stops)])

    async def action_drawer(self) -> None:
        if self._pane == "drawer":
            self.action_back()
        else:
            await self._show_pane("drawer", None)

    async def action_inbox(self) -> None:
        await self.go("inbox")

    async def action_go(self, place: Place) -> None:
        await self.go(place)

    def action_terminal(self) -> None:
        from clai_tui.ui.own_terminal import open_terminal

        open_terminal(self._link, self.grid.selected or "")

    def action_start_runtime(self) -> None:
        self._link.tell("Starting the runtime…")
        self._link.attempt(partial(in_thread, partial(connect, self._link.client.paths, lambda _: None)))

    async def _first_start(self) -> None:
        from clai_tui.ui.settings.model import connect_model

        if await connect_model(self._link) and not self._link.fleet.cards:
            await self._new_workspace()

    async def _new_workspace(self) -> None:
        from clai_tui.ui.settings.workspace import new_workspace

        if card := await new_workspace(self._link):
            self._link.fleet.cards.setdefault(card.name, card)
            self.grid.select(card.name)

    def action_new_workspace(self) -> None:
        self._link.attempt(self._new_workspace)

    def action_connect_model(self) -> None:
        from clai_tui.ui.settings.model import connect_model

        self._link.attempt(partial(connect_model, self._link))

    def action_grant_folder(self) -> None:
        from clai_tui.ui.settings.workspace import grant_folder

        self._link.attempt(partial(grant_folder, self._link, self.grid.selected or ""))

    def action_add_teammate(self) -> None:
        from clai_tui.ui.settings.workspace import add_teammate

        self._link.attempt(partial(add_teammate, self._link, self.grid.selected or ""))

    def action_add_schedule(self) -> None:
        from clai_tui.ui.settings.schedule import edit_schedule

        self._link.attempt(partial(edit_schedule, self._link, self.grid.selected or "", None))

    def action_pause_all(self) -> None:
        from clai_tui.ui.settings.schedule import pause_all

        self._link.attempt(partial(pause_all, self._link))
