"""What was spent, by day, and the caps that a person raised."""

import sqlite3
from datetime import date

from msgspec.structs import astuple

from clai_tui.protocol.runs import Run, Usage, UsageRow
from clai_tui.store.table import matching

_AMOUNTS = Usage.__struct_fields__
_SUMS = ", ".join(f"ifnull(sum({column}), 0)" for column in _AMOUNTS)
_INCREASES = ", ".join(f"{column} = {column} + excluded.{column}" for column in ("calls", *_AMOUNTS))
_OR_ADD = f"ON CONFLICT (day, workspace, schedule, model, unattended) DO UPDATE SET {_INCREASES}"
_KEYS = {
    "workspace": "workspace",
    "schedule": "workspace || iif(schedule = '', ' (chat)', '/' || schedule)",
    "model": "model",
    "day": "day",
}


class Spending:
    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db

    def add(self, day: date, top: Run, model: str, usage: Usage) -> None:
        self.add_for(day, top.workspace, top.schedule or "", top.unattended, model, usage)

    def add_for(
        self, day: date, workspace: str, schedule: str, unattended: bool, model: str, usage: Usage
    ) -> None:
        self.db.execute(
            f"INSERT INTO spending VALUES (?, ?, ?, ?, ?, 1, ?, ?, ?, ?, ?, ?) {_OR_ADD}",
            (day.isoformat(), workspace, schedule, model, unattended, *astuple(usage)),
        )

    def total(self, day: date, workspace: str | None = None, unattended: bool | None = None) -> Usage:
        condition, values = matching(day=day.isoformat(), workspace=workspace, unattended=unattended)
        total = self.db.execute(f"SELECT {_SUMS} FROM spending WHERE {condition}", values).fetchone()
        return Usage(*total) + Usage()

    def workspaces(self, day: date) -> set[str]:
        rows = self.db.execute("SELECT workspace FROM spending WHERE day = ?", (day.isoformat(),))
        return {name for (name,) in rows}

    def total_since(self, day: date) -> Usage:
        query = f"SELECT {_SUMS} FROM spending WHERE day >= ?"
        return Usage(*self.db.execute(query, (day.isoformat(),)).fetchone())

    def rename(self, old: str, new: str) -> None:
        """A removed workspace of the new name may have spent on the same days."""
        names = {"old": old, "new": new}
        self.db.execute(
            f"""INSERT INTO spending
            SELECT day, :new, schedule, model, unattended, calls, {", ".join(_AMOUNTS)}
            FROM spending WHERE workspace = :old {_OR_ADD}""",
            names,
        )
        self.db.execute("DELETE FROM spending WHERE workspace = :old", names)
        self.db.execute(
            """UPDATE OR REPLACE raised_caps SET cap = replace(cap, ' ' || :old || ' ', ' ' || :new || ' ')
            WHERE cap LIKE 'day% % % %'""",
            names,
        )

    def report(self, by: str, workspace: str | None, since: date) -> list[UsageRow]:
        condition, values = matching(workspace=workspace)
        order = "1 DESC" if by == "day" else "sum(cost_usd) DESC, sum(input_tokens) DESC"
        rows = self.db.execute(
            f"""SELECT {_KEYS[by]}, sum(calls), {_SUMS} FROM spending
            WHERE day >= ? AND {condition} GROUP BY 1 ORDER BY {order}""",
            (since.isoformat(), *values),
        )
        return [UsageRow(key, calls, Usage(*amounts)) for key, calls, *amounts in rows]

    def raise_cap(self, cap: str, value: float) -> None:
        self.db.execute("INSERT OR REPLACE INTO raised_caps VALUES (?, ?)", (cap, value))

    def raised_cap(self, cap: str) -> float:
        row = self.db.execute("SELECT value FROM raised_caps WHERE cap = ?", (cap,)).fetchone()
        return float(row[0]) if row else 0.0
