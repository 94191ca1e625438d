"""What a view of chats shows beside their messages."""

import json
import sqlite3
from collections.abc import Collection


class ChatFacts:
    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db

    def titles(self, chats: Collection[str]) -> dict[str, str]:
        query = "SELECT id, title FROM chats WHERE id IN (SELECT value FROM json_each(?))"
        return dict(self.db.execute(query, (json.dumps(list(chats)),)))

    def cost(self, chat: str) -> tuple[float, int]:
        """Dollars, and tokens with no known price."""
        row = self.db.execute("SELECT dollars, unpriced FROM chat_costs WHERE chat = ?", (chat,)).fetchone()
        return (row[0], row[1]) if row else (0.0, 0)
