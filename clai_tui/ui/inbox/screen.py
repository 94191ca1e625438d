"""Every workspace's requests, oldest first, and the record of what was decided."""

from collections.abc import Callable, Iterable
from typing import Any, ClassVar

from textual.binding import BindingType
from textual.containers import VerticalScroll
from textual.widget import Widget
from textual.widgets import Static

from clai_tui.protocol.commands import ListAudit
from clai_tui.protocol.decisions import ListDecisions
from clai_tui.protocol.inbox import AuditEntry, Request
from clai_tui.ui.actions import bindings, key_for
from clai_tui.ui.inbox import columns
from clai_tui.ui.inbox.panel import RequestPanel
from clai_tui.ui.inbox.request_text import RequestText, call_text
from clai_tui.ui.link import NO_ALERTS, Link
from clai_tui.ui.look import advice, hint, line
from clai_tui.ui.pages.page import PageScreen
from clai_tui.ui.pages.switch import Switch
from clai_tui.ui.pages.table import Column, Table

_VIEWS: dict[str, Callable[[Link], list[Column[Any]]]] = {
    "Waiting": columns.waiting,
    "Decided": columns.decided,
    "Tool calls": columns.calls,
}
_MOST_RECORDS = 500


class InboxScreen(PageScreen):
    PAGE = "inbox"
    BINDINGS: ClassVar[list[BindingType]] = bindings("Inbox")
    DEFAULT_CLASSES = NO_ALERTS
    DEFAULT_CSS = """
    InboxScreen RequestPanel { height: 1fr; }
    InboxScreen #record { height: 40%; padding: 0 1; }
    """

    def __init__(self, link: Link) -> None:
        super().__init__(link)
        self._view = Switch("Waiting", self._show_view, {name: name for name in _VIEWS})
        self._table = Table[Any]("", columns.waiting(link), self._enter, self._show_selected, columns.words)
        self._panel = RequestPanel(link, self._table.rows, key_for("Lists", "select"))
        self._record = Static()
        self._record_pane = VerticalScroll(self._record, id="record", classes="pane")
        self._recorded: object = None
        self.keep_fresh(self._load_records)

    @property
    def filtered(self) -> Table[Any]:
        return self._table

    @property
    def _waiting(self) -> bool:
        return self._view.current == "Waiting"

    def switches(self) -> Iterable[Widget]:
        return [self._view]

    def contents(self) -> Iterable[Widget]:
        return self._table, self._panel, self._record_pane

    def on_mount(self) -> None:
        self.link.changed.subscribe(self, self._list_waiting)
        self._list_waiting(None)

    def on_resize(self) -> None:
        self._list_waiting(None)

    def _list_waiting(self, _: None) -> None:
        if not self._waiting:
            return
        inbox, lost = dict(self.link.fleet.inbox), self.link.lost
        empty = advice(
            "Nothing waits for you. Approvals and questions from every workspace appear here.",
            hint("view(1)", "see past decisions", "Inbox"),
        )
        self._table.name_as("Waiting, oldest first")
        self._table.show(inbox, line(str(lost)) if lost else empty)
        self._table.styles.height = max(min(len(inbox), self.app.size.height // 4), 1) + 3 if inbox else "1fr"
        self._show_selected()

    async def _load_records(self) -> None:
        view = self._view.current
        records: dict[str, Any]
        if view == "Decided":
            records = {each.id: each for each in await self.link.call(ListDecisions(_MOST_RECORDS))}
            empty = "Nothing was decided yet. Each answer to a request is kept here."
        elif view == "Tool calls":
            entries = await self.link.call(ListAudit(limit=_MOST_RECORDS))
            records = {f"{e.at} {e.call} {e.action} {e.decision} {e.subject}": e for e in entries}
            empty = "No agent has used a tool yet. Each call is kept here, with the rule that judged it."
        else:
            return
        if view == self._view.current:
            self._table.name_as(
                f"{view}, newest first", "`clai audit` has more" * (len(records) >= _MOST_RECORDS)
            )
            self._table.show(records, advice(empty))

    def _show_view(self, view: str) -> None:
        self._view.select(view)
        self.set_focus(self._table.rows)
        self._table.use(_VIEWS[view](self.link))
        self._table.styles.height = "1fr"
        self._list_waiting(None)
        self.reload()

    def _show_selected(self) -> None:
        selected = self._table.selected
        request, record = (selected, None) if self._waiting else (None, selected)
        self._panel.show(request)
        self._panel.display, self._record_pane.display = request is not None, record is not None
        if record is not None and record != self._recorded:
            self._recorded = record
            describe = RequestText if isinstance(record, Request) else call_text
            self._record.update(describe(record, self.link))
            self._record_pane.border_title = line(" · ".join(filter(None, (record.workspace, record.agent))))
            self._record_pane.scroll_home(animate=False)

    def _enter(self, item: Request | AuditEntry) -> None:
        if self._waiting:
            self._panel.enter()
        else:
            self.set_focus(self._record_pane)

    @property
    def _run(self) -> str | None:
        selected: Request | AuditEntry | None = self._table.selected
        return selected.task if isinstance(selected, Request) else selected.run if selected else None

    # Actions

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "transcript":
            return self._run is not None
        if action == "workspace":
            return self._table.selected is not None
        return super().check_action(action, parameters)

    def action_close(self) -> None:
        if self.focused is self._record_pane:
            self.set_focus(self._table.rows)
        else:
            super().action_close()

    def action_view(self, direction: int) -> None:
        self._view.step(direction)

    def action_transcript(self) -> None:
        if self._run:
            self.open_run(self._run)

    def action_workspace(self) -> None:
        if selected := self._table.selected:
            self.link.go("chat", selected.workspace)
