"""Which undo archive is whose. The name follows a renamed workspace, and goes with a removed one."""

import sqlite3

from clai_tui.store.table import new_id


class UndoArchives:
    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db

    def find(self, workspace: str) -> str | None:
        row = self.db.execute("SELECT undo_archive FROM workspaces WHERE name = ?", (workspace,)).fetchone()
        return row[0] if row else None

    def assign(self, workspace: str) -> str:
        self.db.execute(
            "INSERT INTO workspaces (name, undo_archive) VALUES (?, ?) "
            "ON CONFLICT (name) DO UPDATE SET undo_archive = excluded.undo_archive",
            (workspace, archive := new_id(8)),
        )
        return archive

    def owners(self) -> dict[str, str]:
        """Each archive's workspace."""
        return dict(self.db.execute("SELECT undo_archive, name FROM workspaces WHERE undo_archive NOT NULL"))
