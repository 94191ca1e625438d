"""How far each move between machines has come."""

import sqlite3
from typing import Literal

import msgspec

from clai_tui.protocol.moving import Moved
from clai_tui.store.table import Table

Step = Literal["copying", "unpacking", "closing", "cancelling"]


class Move(msgspec.Struct, frozen=True, kw_only=True):
    id: str
    workspace: str
    """As this machine names it."""
    to: str
    name: str
    secret_files: bool
    step: Step = "copying"
    moved: Moved | None = None
    problem: str | None = None


class MoveRecords(Table[Move]):
    def __init__(self, db: sqlite3.Connection) -> None:
        super().__init__(db, Move)

    def all(self) -> list[Move]:
        return self.select("SELECT body FROM moves ORDER BY rowid")

    def save(self, move: Move) -> None:
        self.db.execute("INSERT OR REPLACE INTO moves VALUES (?, ?)", (move.id, msgspec.json.encode(move)))

    def delete(self, move: Move) -> None:
        self.db.execute("DELETE FROM moves WHERE id = ?", (move.id,))

    def holds(self) -> dict[str, str]:
        return dict(self.db.execute("SELECT workspace, transfer FROM held_workspaces"))

    def hold(self, workspace: str, transfer: str) -> None:
        self.db.execute("INSERT INTO held_workspaces VALUES (?, ?)", (workspace, transfer))

    def release(self, workspace: str) -> None:
        self.db.execute("DELETE FROM held_workspaces WHERE workspace = ?", (workspace,))
