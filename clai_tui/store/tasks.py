"""Helpers' tasks: results that their callers have not heard, and failures that nobody has reviewed."""

from clai_tui.protocol.runs import Run
from clai_tui.store.table import Table, matching


class TaskRecords(Table[Run]):
    def newest(self, workspace: str | None, limit: int) -> list[Run]:
        condition, values = matching(workspace=workspace)
        return self.select(
            f"""SELECT body FROM runs WHERE {condition} AND parent IS NOT NULL AND joined IS NULL
            AND json_extract(CAST(body AS TEXT), '$.trigger') = 'delegate' ORDER BY n DESC LIMIT ?""",
            *values,
            limit,
        )

    def turns(self, chat: str) -> list[Run]:
        """A task, and the messages and reopenings that followed it."""
        return self.select("SELECT body FROM runs WHERE chat = ? ORDER BY n", chat)

    def post_result(self, task: str, chat: str, *, wakes: bool) -> None:
        self.db.execute("INSERT INTO task_results (task, chat, wakes) VALUES (?, ?, ?)", (task, chat, wakes))

    def results(self, chat: str, *, waking: bool = False) -> list[Run]:
        return self.select(
            """SELECT body FROM task_results CROSS JOIN runs ON id = task
            WHERE task_results.chat = ? AND wakes >= ? ORDER BY task_results.n""",
            chat,
            waking,
        )

    def spend_wakes(self, chat: str) -> None:
        self.db.execute("UPDATE task_results SET wakes = 0 WHERE chat = ?", (chat,))

    def drop_result(self, task: str) -> None:
        self.db.execute("DELETE FROM task_results WHERE task = ?", (task,))

    def flag(self, task: str) -> None:
        self.db.execute(
            "INSERT OR IGNORE INTO unreviewed_tasks SELECT id, workspace FROM runs WHERE id = ?", (task,)
        )

    def unflag(self, task: str) -> None:
        self.db.execute("DELETE FROM unreviewed_tasks WHERE task = ?", (task,))

    def is_flagged(self, task: str) -> bool:
        return bool(self.db.execute("SELECT 1 FROM unreviewed_tasks WHERE task = ?", (task,)).fetchone())

    def count_flagged(self, workspace: str) -> int:
        (count,) = self.db.execute(
            "SELECT count(*) FROM unreviewed_tasks WHERE workspace = ?", (workspace,)
        ).fetchone()
        return int(count)

    def flagged(self, workspace: str | None, limit: int = -1) -> list[Run]:
        """Newest first."""
        condition, values = matching(workspace=workspace)
        return self.select(
            f"""SELECT body FROM runs WHERE id IN (SELECT task FROM unreviewed_tasks WHERE {condition})
            ORDER BY n DESC LIMIT ?""",
            *values,
            limit,
        )
