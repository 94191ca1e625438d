"""The latest durable events, for subscribers that resume from a cursor."""

import sqlite3
from datetime import datetime

KEPT_EVENTS = 10_000
_PAGE_BYTES = 1 << 20
_PROBE_BYTES = 1 << 16


class Events:
    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db

    def last_seq(self) -> int:
        return int(self.db.execute("SELECT ifnull(max(seq), 0) FROM events").fetchone()[0])

    def add(self, seq: int, workspace: str, body: bytes) -> None:
        self.db.execute("INSERT INTO events VALUES (?, ?, ?)", (seq, workspace, body))
        if seq % 100 == 0:
            self.db.execute("DELETE FROM events WHERE seq <= ?", (seq - KEPT_EVENTS,))

    def can_resume(self, after: int) -> bool:
        (oldest,) = self.db.execute("SELECT ifnull(min(seq), 1) FROM events").fetchone()
        return bool(oldest - 1 <= after <= self.last_seq())

    def page(self, after: int, workspace: str | None) -> tuple[list[bytes], int]:
        """The next encoded events, and the cursor that follows them."""
        bodies: list[bytes] = []
        size = 0
        for seq, owner, body in self.db.execute("SELECT * FROM events WHERE seq > ? ORDER BY seq", (after,)):
            after = seq
            size += len(body)
            if workspace in (None, owner):
                bodies.append(body)
            if size > _PAGE_BYTES:
                break
        return bodies, after

    def forget(self) -> None:
        """Drop all but the last, which carries the sequence on."""
        self.db.execute("DELETE FROM events WHERE seq < ?", (self.last_seq(),))

    def forget_before(self, time: datetime) -> None:
        """Later ones stay, so that a subscriber that was away for a while still misses nothing."""
        self.db.execute(
            """DELETE FROM events WHERE seq < ifnull((
                SELECT seq FROM (SELECT seq, CAST(body AS TEXT) AS event FROM events)
                WHERE julianday(coalesce(
                    json_extract(event, '$.message.at'), json_extract(event, '$.run.created_at'),
                    json_extract(event, '$.request.created_at'), json_extract(event, '$.at')
                )) > julianday(?) ORDER BY seq LIMIT 1
            ), ?)""",
            (time.isoformat(), self.last_seq()),
        )

    def probe(self) -> None:
        """A write that changes nothing, to learn whether writing works."""
        self.db.execute("INSERT INTO events VALUES (0, '', zeroblob(?))", (_PROBE_BYTES,))
        self.db.execute("DELETE FROM events WHERE seq = 0")
