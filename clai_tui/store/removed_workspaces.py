"""Where the files of removed workspaces are."""

import os
import sqlite3
from datetime import UTC, datetime

from clai_tui.protocol.overview import RemovedWorkspace


class RemovedWorkspaces:
    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db

    def add(self, name: str, folder: str, adopted: bool, at: datetime) -> None:
        """Before the workspace is retired, while its runs still bear its name."""
        added = self.db.execute(
            "INSERT OR REPLACE INTO removed_workspaces (name, folder, adopted, at) VALUES (?, ?, ?, ?)",
            (name, os.fsencode(folder), adopted, at.timestamp()),
        )
        self.db.execute(
            "INSERT OR REPLACE INTO removed_runs SELECT id, ? FROM runs WHERE workspace = ?",
            (added.lastrowid, name),
        )

    def all(self) -> list[RemovedWorkspace]:
        rows = self.db.execute("SELECT n, name, folder, adopted, at FROM removed_workspaces ORDER BY n DESC")
        return [
            RemovedWorkspace(
                id=n,
                name=name,
                folder=os.fsdecode(folder),
                adopted=bool(adopted),
                at=datetime.fromtimestamp(at, UTC),
            )
            for n, name, folder, adopted, at in rows
        ]

    def restore(self, id: int, name: str) -> None:
        """Gives its runs and chats their workspace back, and takes it off the list."""
        its_runs, names = "(SELECT run FROM removed_runs WHERE removal = :id)", {"id": id, "name": name}
        self.db.execute(
            f"UPDATE messages SET timeline = :name WHERE timeline IS NOT NULL AND run IN {its_runs}", names
        )
        self.db.execute(
            f"""UPDATE runs SET workspace = :name,
            body = CAST(json_set(CAST(body AS TEXT), '$.workspace', :name) AS BLOB) WHERE id IN {its_runs}""",
            names,
        )
        self.db.execute("DELETE FROM removed_workspaces WHERE n = ?", (id,))
