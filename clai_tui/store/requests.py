"""The inbox's requests, and the audit."""

import json
from datetime import datetime

import msgspec

from clai_tui.protocol.inbox import AuditEntry, Request, RequestKind
from clai_tui.store.table import Table, matching


class Requests(Table[Request]):
    def save(self, request: Request) -> None:
        self.db.execute(
            """INSERT INTO requests (id, workspace, task, status, body) VALUES (?, ?, ?, ?, ?)
            ON CONFLICT (id) DO UPDATE SET status = excluded.status, body = excluded.body""",
            (request.id, request.workspace, request.task, request.status, msgspec.json.encode(request)),
        )

    def find(self, request: str) -> Request | None:
        return self.first("SELECT body FROM requests WHERE id = ?", request)

    def pending(self, workspace: str | None = None) -> list[Request]:
        condition, values = matching(workspace=workspace)
        return self.select(
            f"""SELECT body FROM requests INDEXED BY requests_pending
            WHERE {condition} AND status = 'pending' ORDER BY n""",
            *values,
        )

    def of_task(self, task: str) -> list[Request]:
        return self.select("SELECT body FROM requests WHERE task = ? ORDER BY n", task)

    def denied_since(self, workspace: str, schedule: str, since: datetime) -> list[Request]:
        """Of the schedule's runs that have ended `blocked` since then, and of their helpers."""
        return self.select(
            """WITH RECURSIVE family (id) AS (
                SELECT id FROM runs INDEXED BY runs_outcomes
                WHERE workspace = ? AND parent IS NULL AND finished_at IS NOT NULL AND status != 'skipped'
                AND finished_at >= ? AND schedule = ? AND status = 'blocked'
                UNION SELECT runs.id FROM runs JOIN family ON parent = family.id
            ) SELECT body FROM family CROSS JOIN requests ON task = family.id WHERE status = 'denied'""",
            workspace,
            since.timestamp(),
            schedule,
        )

    def last_about(self, workspace: str, kind: RequestKind) -> Request | None:
        return self.first(
            """SELECT body FROM requests WHERE task IS NULL AND workspace = ?
            AND json_extract(CAST(body AS TEXT), '$.kind') = ? ORDER BY n DESC LIMIT 1""",
            workspace,
            kind,
        )


class Audit(Table[AuditEntry]):
    def add(self, entry: AuditEntry) -> None:
        started_call = entry.call if entry.decision == "allowed" else None
        self.db.execute(
            "INSERT INTO audit (workspace, run, started_call, body) VALUES (?, ?, ?, ?)",
            (entry.workspace, entry.run, started_call, msgspec.json.encode(entry)),
        )

    def has_started(self, call: str) -> bool:
        return self.db.execute("SELECT 1 FROM audit WHERE started_call = ?", (call,)).fetchone() is not None

    def newest(self, workspace: str | None, runs: list[str] | None, limit: int) -> list[AuditEntry]:
        condition, values = matching(workspace=workspace)
        if runs is not None:
            # Without the plus, SQLite would read all of a workspace's entries.
            condition = f"+{condition} AND run IN (SELECT value FROM json_each(?))"
            values.append(json.dumps(runs))
        return self.select(
            f"SELECT body FROM audit WHERE {condition} ORDER BY n DESC LIMIT ?", *values, limit
        )
