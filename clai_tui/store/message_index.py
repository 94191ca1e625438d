"""Full-text search of messages."""

import json
from contextlib import closing

from clai_tui.protocol.messages import Message
from clai_tui.protocol.words import fold, match_expression
from clai_tui.store.table import Table

_BATCH_MESSAGES = 200
_BATCH_BYTES = 1 << 17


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

    def in_chat(self, chat: str, terms: list[str], before: int, limit: int) -> list[Message]:
        """Newest first."""
        return self.select(
            """SELECT body FROM message_words CROSS JOIN messages ON id = message_words.rowid
            WHERE message_words MATCH ?1 AND chat = ?2 AND message_words.rowid < ?3
            AND message_words.rowid >= (SELECT min(id) FROM messages WHERE chat = ?2)
            ORDER BY message_words.rowid DESC LIMIT ?4""",
            *(match_expression(terms), chat, before, limit),
        )

    def in_chats(self, chats: list[str], terms: list[str], limit: int) -> list[Message]:
        """Newest first."""
        return self.select(
            """SELECT body FROM message_words CROSS JOIN messages ON messages.id = message_words.rowid
            WHERE message_words MATCH ? AND chat IN (SELECT value FROM json_each(?))
            ORDER BY message_words.rowid DESC LIMIT ?""",
            *(match_expression(terms), json.dumps(chats), limit),
        )
