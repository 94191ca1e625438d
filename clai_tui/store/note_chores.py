"""What remains to be done to the files in `memory/runs/`."""

import json
from collections.abc import Collection

from clai_tui.protocol.runs import Run
from clai_tui.store.table import Table


class NoteChores(Table[Run]):
    def add(self, run: str) -> None:
        self.db.execute("INSERT OR IGNORE INTO notes_to_write (run) VALUES (?)", (run,))

    def workspaces(self) -> list[str]:
        rows = self.db.execute(
            """SELECT workspace FROM notes_to_write CROSS JOIN runs ON runs.id = run
            UNION SELECT workspace FROM notes_to_remove"""
        )
        return [workspace for (workspace,) in rows]

    def to_write(self, workspace: str, limit: int) -> list[Run]:
        return self.select(
            """SELECT body FROM notes_to_write AS due CROSS JOIN runs ON runs.id = run
            WHERE workspace = ? ORDER BY due.n LIMIT ?""",
            workspace,
            limit,
        )

    def to_remove(self, workspace: str, limit: int) -> dict[str, float]:
        """When each run ended."""
        query = "SELECT run, finished_at FROM notes_to_remove WHERE workspace = ? LIMIT ?"
        return dict(self.db.execute(query, (workspace, limit)))

    def done(self, written: Collection[str], removed: Collection[str]) -> None:
        for table, runs in (("notes_to_write", written), ("notes_to_remove", removed)):
            self.db.execute(
                f"DELETE FROM {table} WHERE run IN (SELECT value FROM json_each(?))",
                (json.dumps(list(runs)),),
            )
