"""Alerts that were told, and alerts on their way to the notification targets."""

import sqlite3
from collections.abc import Collection

import msgspec
from msgspec import Struct, structs

from clai_tui.store.table import Table


class Fold(Struct, frozen=True, kw_only=True):
    """An alert that was told, and what has happened since."""

    workspace: str
    subject: str
    cause: str
    told_at: float
    title: str
    text: str
    """Of the latest occurrence."""
    repeats: int = 0
    recovered: bool = False
    relapses: int = 0


class Folds(Table[Fold]):
    def save(self, fold: Fold) -> None:
        self.db.execute(
            "REPLACE INTO alert_folds VALUES (?, ?, ?, ?, ?)",
            (fold.workspace, fold.subject, fold.cause, fold.told_at, msgspec.json.encode(fold)),
        )

    def find(self, workspace: str, subject: str, cause: str) -> Fold | None:
        sql = "SELECT body FROM alert_folds WHERE workspace = ? AND subject = ? AND cause = ?"
        return self.first(sql, workspace, subject, cause)

    def about(self, workspace: str, subject: str) -> list[Fold]:
        sql = "SELECT body FROM alert_folds WHERE workspace = ? AND subject = ?"
        return self.select(sql, workspace, subject)

    def told_by(self, time: float) -> list[Fold]:
        return self.select("SELECT body FROM alert_folds WHERE told_at <= ? ORDER BY told_at", time)

    def delete(self, fold: Fold) -> None:
        sql = "DELETE FROM alert_folds WHERE workspace = ? AND subject = ? AND cause = ?"
        self.db.execute(sql, (fold.workspace, fold.subject, fold.cause))


class Letter(Struct, frozen=True):
    n: int
    at: float
    title: str
    text: str


class Progress(Struct, frozen=True):
    """How far one target has got through the outbox."""

    target: str
    sent: int = 0
    failures: int = 0
    retry_at: float = 0
    error: str = ""


class Outbox:
    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db

    def add(self, at: float, title: str, text: str, request: str | None) -> None:
        sql = "INSERT INTO outbox (at, title, text, request) VALUES (?, ?, ?, ?)"
        self.db.execute(sql, (at, title, text, request))

    def after(self, n: int, limit: int) -> list[Letter]:
        sql = "SELECT n, at, title, text FROM outbox WHERE n > ? ORDER BY n LIMIT ?"
        return [Letter(*row) for row in self.db.execute(sql, (n, limit))]

    def withdraw(self, request: str) -> None:
        self.db.execute("DELETE FROM outbox WHERE request = ?", (request,))

    def progress(self, target: str) -> Progress:
        row = self.db.execute("SELECT * FROM outbox_targets WHERE target = ?", (target,)).fetchone()
        return Progress(*row) if row else Progress(target)

    def save_progress(self, progress: Progress) -> None:
        self.db.execute("REPLACE INTO outbox_targets VALUES (?, ?, ?, ?, ?)", structs.astuple(progress))

    def tidy(self, targets: Collection[str], oldest: float) -> None:
        """Drop what all of `targets` have taken or is older than `oldest`, and forget other targets."""
        sent = min((self.progress(target).sent for target in targets), default=float("inf"))
        self.db.execute("DELETE FROM outbox WHERE n <= ? OR at < ?", (sent, oldest))
        marks = ", ".join("?" * len(targets))
        self.db.execute(f"DELETE FROM outbox_targets WHERE target NOT IN ({marks})", tuple(targets))
