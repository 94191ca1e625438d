"""What the tables of JSON records have in common."""

import secrets
import sqlite3
from typing import Any

import msgspec

# Without look-alikes, since people type these.
_ID_LETTERS = "abcdefghjkmnpqrstuvwxyz23456789"


def new_id(length: int) -> str:
    return "".join(_ID_LETTERS[byte % len(_ID_LETTERS)] for byte in secrets.token_bytes(length))


def matching(**columns: object) -> tuple[str, list[Any]]:
    """A condition on each column whose value is not None, and its parameters."""
    given = {column: value for column, value in columns.items() if value is not None}
    return " AND ".join(f"{column} = ?" for column in given) or "1", list(given.values())


class Table[T]:
    def __init__(self, db: sqlite3.Connection, record: type[T]) -> None:
        self.db = db
        self._decode = msgspec.json.Decoder(record).decode

    def select(self, sql: str, *parameters: object) -> list[T]:
        return [self._decode(body) for (body,) in self.db.execute(sql, parameters)]

    def first(self, sql: str, *parameters: object) -> T | None:
        row = self.db.execute(sql, parameters).fetchone()
        return self._decode(row[0]) if row else None
