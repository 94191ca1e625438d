"""Where the files of removed workspaces are."""

import os
import sqlite3
from datetime import UTC, datetime

from clai_tui.protocol.overview import RemovedWorkspace


class RemovedWorkspaces:
    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db

    def add(self, name: str, folder: str, adopted: bool, at: datetime) -> None:
        self.db.execute(
            "INSERT OR REPLACE INTO removed_workspaces (name, folder, adopted, at) VALUES (?, ?, ?, ?)",
            (name, os.fsencode(folder), adopted, at.timestamp()),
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

    def forget(self, id: int) -> None:
        self.db.execute("DELETE FROM removed_workspaces WHERE n = ?", (id,))
