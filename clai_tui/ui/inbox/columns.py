"""The columns of the inbox's three views."""

from rich.text import Text

from clai_tui.protocol.inbox import AuditEntry, Request
from clai_tui.ui.inbox.request_text import kind_of, spelled
from clai_tui.ui.link import Link
from clai_tui.ui.look import MARKS, line
from clai_tui.ui.pages.cells import TIME_WIDTH, time_of
from clai_tui.ui.pages.table import Column

_LOOKS_LIKE = {"denied": "failed", "invalid": "warnings", "expired": "missed", "withdrawn": "cancelled"}
_LONGEST_SUBJECT = 400
_KIND_WIDTH = len("instructions")


def _decision(name: str) -> Text:
    symbol, role = MARKS["waiting" if name == "pending" else _LOOKS_LIKE.get(name, "ok")]
    return Text(f"{symbol} {name}", role)


def _subject(text: str, link: Link) -> Text:
    return Text(spelled(text[:_LONGEST_SUBJECT], link).replace("\n", "\\n"))


def words(item: Request | AuditEntry) -> str:
    own: tuple[str, ...]
    if isinstance(item, Request):
        own = (kind_of(item), item.summary, item.status)
    else:
        own = (item.action, item.subject, item.decision)
    return " ".join(filter(None, (*own, item.workspace, item.agent, item.decided_by)))


def waiting(link: Link) -> list[Column[Request]]:
    return [
        Column("Since", lambda r, _: time_of(link, r.created_at, "muted"), TIME_WIDTH),
        Column("Workspace", lambda r, _: line(r.workspace, "bold"), 12, share=1),
        Column("Agent", lambda r, _: line(r.agent or "", "muted"), 10, needs=110),
        Column("Kind", lambda r, _: Text(kind_of(r), "warning"), _KIND_WIDTH),
        Column("Request", lambda r, _: _subject(r.summary, link), 20, share=8),
    ]


def decided(link: Link) -> list[Column[Request]]:
    return [
        Column("When", lambda r, _: time_of(link, r.decided_at, "muted"), TIME_WIDTH),
        Column("Workspace", lambda r, _: line(r.workspace, "bold"), 12, share=1),
        Column("Decision", lambda r, _: _decision(r.status), 11),
        Column("By", lambda r, _: line(r.decided_by or "", "muted"), 14, needs=110),
        Column("Kind", lambda r, _: Text(kind_of(r), "muted"), _KIND_WIDTH),
        Column("Request", lambda r, _: _subject(r.summary, link), 20, share=8),
    ]


def calls(link: Link) -> list[Column[AuditEntry]]:
    return [
        Column("When", lambda e, _: time_of(link, e.at, "muted"), TIME_WIDTH),
        Column("Workspace", lambda e, _: line(e.workspace, "bold"), 12, share=1),
        Column("Decision", lambda e, _: _decision(e.decision), 11),
        Column("By", lambda e, _: line(e.decided_by, "muted"), 14, needs=110),
        Column("Tool", lambda e, _: line(e.action, "muted"), 15, share=1),
        Column("Subject", lambda e, _: _subject(e.subject, link), 14, share=8),
    ]
