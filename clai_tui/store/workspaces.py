"""What the store remembers of a workspace besides its runs."""

import sqlite3
from typing import Literal, NamedTuple


class WorkspaceState(NamedTuple):
    chat: str | None = None
    unread: bool = False
    flag: str | None = None
    starred: bool = False


class Workspaces:
    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db

    def get(self, name: str) -> WorkspaceState:
        row = self.db.execute(
            "SELECT chat, unread, flag, starred FROM workspaces WHERE name = ?", (name,)
        ).fetchone()
        return WorkspaceState(row[0], bool(row[1]), row[2], bool(row[3])) if row else WorkspaceState()

    def set(
        self, name: str, column: Literal["chat", "unread", "flag", "starred"], value: str | bool | None
    ) -> None:
        self.db.execute(
            f"""INSERT INTO workspaces (name, {column}) VALUES (:name, :value)
            ON CONFLICT (name) DO UPDATE SET {column} = :value""",
            {"name": name, "value": value},
        )

    def calling_for_a_person(self) -> frozenset[str]:
        """Those with a flag, an open request, a task to review, or a schedule that clai paused."""
        rows = self.db.execute(
            """SELECT name FROM workspaces WHERE flag IS NOT NULL
            UNION SELECT workspace FROM requests INDEXED BY requests_pending WHERE status = 'pending'
            UNION SELECT workspace FROM unreviewed_tasks
            UNION SELECT workspace FROM schedules
            WHERE json_extract(CAST(body AS TEXT), '$.paused_reason') NOT NULL"""
        )
        return frozenset(name for (name,) in rows)

    def retire(self, name: str, retired_name: str) -> None:
        """File its history under another name, so that a new workspace of this name starts clean."""
        self.db.execute("DELETE FROM workspaces WHERE name = ?", (name,))
        for table in ("absence_runs", "alert_folds", "schedules", "unreviewed_tasks"):
            self.db.execute(f"DELETE FROM {table} WHERE workspace = ?", (name,))
        self.db.execute("DELETE FROM requests WHERE task IS NULL AND workspace = ?", (name,))
        self.db.execute("UPDATE messages SET timeline = ? WHERE timeline = ?", (retired_name, name))
        self.db.execute(
            """UPDATE runs SET workspace = :new,
            body = CAST(json_set(CAST(body AS TEXT), '$.workspace', :new) AS BLOB) WHERE workspace = :old""",
            {"old": name, "new": retired_name},
        )
