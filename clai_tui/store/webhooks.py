"""Open webhooks, and what was delivered to them. `hook` is a workspace and a schedule's name."""

import sqlite3

import msgspec
from msgspec.structs import replace

from clai_tui.protocol.webhooks import Delivery
from clai_tui.store.table import Table

Hook = tuple[str, str]
_OF_HOOK = "workspace = ? AND name = ?"
_WAITING = f"deliveries INDEXED BY deliveries_waiting WHERE {_OF_HOOK} AND run IS NULL"


class WebhookIds:
    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db

    def of(self, hook: Hook) -> str | None:
        row = self.db.execute(f"SELECT id FROM webhooks WHERE {_OF_HOOK}", hook).fetchone()
        return row[0] if row else None

    def hook(self, id: str) -> Hook | None:
        row: Hook | None = self.db.execute(
            "SELECT workspace, name FROM webhooks WHERE id = ?", (id,)
        ).fetchone()
        return row

    def add(self, hook: Hook, id: str) -> None:
        self.db.execute("INSERT OR IGNORE INTO webhooks VALUES (?, ?, ?)", (id, *hook))

    def delete(self, hook: Hook) -> None:
        self.db.execute(f"DELETE FROM webhooks WHERE {_OF_HOOK}", hook)


class Deliveries(Table[Delivery]):
    def __init__(self, db: sqlite3.Connection) -> None:
        super().__init__(db, Delivery)

    def add(self, hook: Hook, delivery: Delivery) -> None:
        self.db.execute(
            "INSERT INTO deliveries (workspace, name, id, at, body) VALUES (?, ?, ?, ?, ?)",
            (*hook, delivery.id, delivery.at.timestamp(), msgspec.json.encode(delivery)),
        )

    def find(self, hook: Hook, id: str) -> Delivery | None:
        return self.first(f"SELECT body FROM deliveries WHERE {_OF_HOOK} AND id = ?", *hook, id)

    def newest(self, hook: Hook, limit: int) -> list[Delivery]:
        return self.select(
            f"SELECT body FROM deliveries WHERE {_OF_HOOK} ORDER BY at DESC, n DESC LIMIT ?", *hook, limit
        )

    def next_waiting(self, hook: Hook) -> Delivery | None:
        return self.first(f"SELECT body FROM {_WAITING} ORDER BY n LIMIT 1", *hook)

    def count_waiting(self, hook: Hook) -> int:
        return int(self.db.execute(f"SELECT count(*) FROM {_WAITING}", hook).fetchone()[0])

    def count_between(self, hook: Hook, start: float, end: float) -> int:
        sql = f"SELECT count(*) FROM deliveries WHERE {_OF_HOOK} AND at > ? AND at <= ?"
        return int(self.db.execute(sql, (*hook, start, end)).fetchone()[0])

    def give(self, hook: Hook, delivery: Delivery, run: str) -> None:
        self.db.execute(
            f"UPDATE deliveries SET run = ?, body = ? WHERE {_OF_HOOK} AND id = ?",
            (run, msgspec.json.encode(replace(delivery, run=run)), *hook, delivery.id),
        )

    def forget_handled(self, before: float) -> None:
        self.db.execute("DELETE FROM deliveries WHERE at < ? AND run IS NOT NULL", (before,))
