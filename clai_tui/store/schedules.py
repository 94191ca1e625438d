"""Where each schedule stands. Times are seconds since the epoch."""

from datetime import datetime
from typing import Literal

import msgspec

from clai_tui.protocol.runs import Outcome, Run
from clai_tui.store.table import Table

NoteKind = Literal["check_handled", "check_latest", "files"]


class ScheduleState(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    timing: str = ""
    timed_at: float = 0
    """When that timing was first seen."""
    zone: str = ""
    handled: float = 0
    """Every slot up to this time has a record, under that `timing` and `zone`."""
    stepped_from: float = 0
    """What `handled` was before the clock stepped far back."""
    enabled: bool = True
    """As last seen in the file."""
    paused: bool = False
    """The slots after `handled` fell in a pause."""
    paused_reason: str | None = None
    """Why clai paused it."""
    failures: int = 0
    run: str | None = None
    """The run under way."""
    run_causes: tuple[str, ...] = ()
    causes: tuple[str, ...] = ()
    """Triggers that no run has been given yet, in words."""
    triggered_until: float = 0
    """Each triggered run moves it on by a minute, which paces them."""
    tally: str | None = None
    """The record that counts the slots of a stoppage."""
    last_run_at: datetime | None = None
    last_outcome: Outcome | None = None
    summary: str = ""


class Schedules(Table[ScheduleState]):
    def of_workspace(self, workspace: str) -> dict[str, ScheduleState]:
        rows = self.db.execute("SELECT name, body FROM schedules WHERE workspace = ?", (workspace,))
        return {name: self._decode(body) for name, body in rows}

    def find(self, workspace: str, name: str) -> ScheduleState | None:
        return self.first("SELECT body FROM schedules WHERE workspace = ? AND name = ?", workspace, name)

    def save(self, workspace: str, name: str, state: ScheduleState) -> None:
        self.db.execute(
            """INSERT INTO schedules VALUES (?, ?, ?)
            ON CONFLICT (workspace, name) DO UPDATE SET body = excluded.body""",
            (workspace, name, msgspec.json.encode(state)),
        )

    def delete(self, workspace: str, name: str) -> None:
        self.db.execute("DELETE FROM schedules WHERE workspace = ? AND name = ?", (workspace, name))

    def note[N](self, workspace: str, name: str, kind: NoteKind, shape: type[N]) -> N | None:
        row = self.db.execute(
            "SELECT body FROM schedule_notes WHERE workspace = ? AND name = ? AND kind = ?",
            (workspace, name, kind),
        ).fetchone()
        return msgspec.msgpack.decode(row[0], type=shape) if row else None

    def save_note(self, workspace: str, name: str, kind: NoteKind, note: object) -> None:
        self.db.execute(
            """INSERT OR REPLACE INTO schedule_notes
            SELECT workspace, name, ?, ? FROM schedules WHERE workspace = ? AND name = ?""",
            (kind, msgspec.msgpack.encode(note), workspace, name),
        )

    def skipped_runs(self, after: tuple[float, int], before: float, limit: int) -> list[tuple[int, Run]]:
        """In the order they ended, each with its row number: `after` is an end time and such a number."""
        rows = self.db.execute(
            """SELECT n, body FROM runs INDEXED BY runs_skipped
            WHERE status = 'skipped' AND (finished_at, n) > (?, ?) AND finished_at < ?
            ORDER BY finished_at, n LIMIT ?""",
            (*after, before, limit),
        )
        return [(n, msgspec.json.decode(body, type=Run)) for n, body in rows]
