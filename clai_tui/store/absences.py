"""When a person last acted, and how runs have ended since."""

from datetime import UTC, datetime

import msgspec

from clai_tui.protocol.runs import Outcome, Run, Usage
from clai_tui.store.table import Table


class Absences(Table[Run]):
    def start(self, ongoing: bool) -> tuple[datetime, Usage]:
        """When it began, and what had been spent that day. Before any return, both are the ongoing one."""
        since, spent = self.db.execute(
            "SELECT since, spent FROM absences WHERE ongoing >= ? ORDER BY ongoing", (ongoing,)
        ).fetchone()
        return datetime.fromtimestamp(since, UTC), msgspec.json.decode(spent, type=Usage)

    def restart(self, now: datetime, spent: Usage, keep: bool) -> None:
        for table in ("absences", "absence_runs"):
            self.db.execute(f"DELETE FROM {table} WHERE ongoing = ?", (not keep,))
            if keep:
                self.db.execute(f"UPDATE {table} SET ongoing = 0")
        self.db.execute(
            "INSERT INTO absences VALUES (1, ?, ?)", (now.timestamp(), msgspec.json.encode(spent))
        )

    def count(self, run: Run) -> None:
        """For the previous absence too, which is summed up to the present."""
        self.db.execute(
            """INSERT INTO absence_runs SELECT ongoing, ?, ?, ?, ? FROM absences WHERE true
            ON CONFLICT (ongoing, workspace, outcome)
            DO UPDATE SET runs = runs + excluded.runs, last_run = excluded.last_run""",
            (run.workspace, run.outcome, run.count, run.id),
        )

    def counts(self, ongoing: bool) -> list[tuple[str, Outcome, int, str]]:
        """Workspace, outcome, how many runs, and the last of them."""
        return self.db.execute(
            """SELECT workspace, outcome, runs, last_run FROM absence_runs
            WHERE ongoing = (SELECT min(ongoing) FROM absences WHERE ongoing >= ?)""",
            (ongoing,),
        ).fetchall()
