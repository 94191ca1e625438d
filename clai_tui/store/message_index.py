"""Full-text search of messages."""

import json
from contextlib import closing

from clai_tui.protocol.messages import Message
from clai_tui.protocol.words import fold, match_expression
from clai_tui.store.table import Table

_BATCH_MESSAGES = 200
_BATCH_BYTES = 1 << 17
_FEW_MESSAGES = 20_000


class MessageIndex(Table[Message]):
    @property
    def last_message(self) -> int:
        return int(self.db.execute("SELECT last_message FROM message_words_progress").fetchone()[0])

    @property
    def behind(self) -> bool:
        return (
            self.db.execute("SELECT 1 FROM messages WHERE id > ?", (self.last_message,)).fetchone()
            is not None
        )

    def add_batch(self) -> None:
        """Index the next messages: a few milliseconds' work."""
        batch: list[Message] = []
        size = 0
        query = "SELECT body FROM messages WHERE id > ? ORDER BY id LIMIT ?"
        with closing(self.db.execute(query, (self.last_message, _BATCH_MESSAGES))) as rows:
            for (body,) in rows:
                batch.append(self._decode(body))
                if (size := size + len(body)) > _BATCH_BYTES:
                    break
        if batch:
            words = [(m.id, fold(m.content)) for m in batch if m.role != "notice"]
            self.db.executemany("INSERT INTO message_words (rowid, words) VALUES (?, ?)", words)
            self.db.execute("UPDATE message_words_progress SET last_message = ?", (batch[-1].id,))

    def search(self, chats: list[str], terms: list[str], before: int, limit: int) -> list[Message]:
        """Newest first. A word may be in every message of the fleet, so this can take long."""
        theirs = "SELECT id FROM messages WHERE chat IN (SELECT value FROM json_each(:chats))"
        values = {"chats": json.dumps(chats), "match": match_expression(terms), "before": before}
        many = self.db.execute(f"{theirs} LIMIT 1 OFFSET {_FEW_MESSAGES}", values).fetchone()
        # Where the chats hold little, looking up each match's chat would cost more than listing their ids.
        is_theirs = "chat IN (SELECT value FROM json_each(:chats))" if many else f"+words.rowid IN ({theirs})"
        rows = self.db.execute(
            f"""SELECT body FROM message_words AS words CROSS JOIN messages ON messages.id = words.rowid
            WHERE message_words MATCH :match AND words.rowid < :before AND {is_theirs}
            ORDER BY words.rowid DESC LIMIT :limit""",
            {**values, "limit": limit},
        )
        return [self._decode(body) for (body,) in rows]
