"""Every workspace's requests, oldest first."""

from collections.abc import Iterable

from rich.text import Text
from textual import on
from textual.widget import Widget
from textual.widgets import Static

from clai_tui.protocol.inbox import Request
from clai_tui.ui.actions import key_for
from clai_tui.ui.inbox.panel import RequestPanel
from clai_tui.ui.link import NO_ALERTS, Link
from clai_tui.ui.look import line
from clai_tui.ui.rows import Rows
from clai_tui.ui.window import Window

_EMPTY = (
    "Nothing waits for you.\n\nApprovals and questions from every workspace appear here. Press {} to go back."
)


class InboxScreen(Window[None]):
    AUTO_FOCUS = "Rows"
    DEFAULT_CLASSES = NO_ALERTS
    DEFAULT_CSS = """
    InboxScreen Rows, InboxScreen Rows:focus { height: auto; max-height: 35%; }
    InboxScreen RequestPanel { height: 1fr; }
    InboxScreen #empty { height: 1fr; content-align: center middle; text-align: center; color: $text-muted; }
    """

    def __init__(self, link: Link) -> None:
        super().__init__("Inbox")
        self._link = link
        self._rows = Rows()
        self._panel = RequestPanel(link, self._rows, key_for("Lists", "select"))
        self._empty = Static(id="empty", markup=False)

    def contents(self) -> Iterable[Widget]:
        return self._rows, self._panel, self._empty

    def on_mount(self) -> None:
        self._link.changed.subscribe(self, self._update)
        self._update(None)

    def _update(self, _: None) -> None:
        inbox = self._link.fleet.inbox
        self._rows.show({request.id: self._row(request) for request in inbox.values()})
        self._show_selected()
        lost = self._link.lost
        self._empty.update(line(str(lost)) if lost else _EMPTY.format(key_for("Windows", "close")))
        self._panel.display, self._empty.display = bool(inbox), not inbox

    def _row(self, request: Request) -> Text:
        workspace = line(request.workspace, "bold")
        workspace.truncate(16, overflow="ellipsis", pad=True)
        time = self._link.clock.when(request.created_at)
        kind = (f" {request.kind:<9}", "warning")
        return Text.assemble((f"{time:<10}", "muted"), workspace, kind, line(request.summary))

    @on(Rows.OptionHighlighted)
    def _show_selected(self) -> None:
        self._panel.show(self._link.fleet.inbox.get(self._rows.selected or ""))

    @on(Rows.OptionSelected)
    def _enter(self) -> None:
        self._show_selected()
        self._panel.enter()
