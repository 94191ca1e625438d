"""Messages, by run, by chat and by timeline."""

from collections.abc import Iterator
from itertools import islice
from typing import Literal

import msgspec

from clai_tui.protocol.messages import Message
from clai_tui.store.table import Table

_PAGE_MESSAGES = 200
_PAGE_BYTES = 1 << 20


class Messages(Table[Message]):
    def next_id(self) -> int:
        row = self.db.execute("SELECT seq FROM sqlite_sequence WHERE name = 'messages'").fetchone()
        return int(row[0]) + 1 if row else 1

    def add(self, message: Message, timeline: str | None) -> None:
        self.db.execute(
            "INSERT INTO messages VALUES (?, ?, ?, ?, ?)",
            (message.id, message.run, message.chat, timeline, msgspec.json.encode(message)),
        )
        if message.role == "assistant" or message.summary:
            self.db.execute(
                """UPDATE chat_facts SET model = ifnull(?, model), context_tokens = ifnull(?, context_tokens)
                WHERE chat = ?""",
                (
                    message.origin or None,
                    None if message.interrupted else message.context_tokens,
                    message.chat,
                ),
            )

    def of_run(self, run: str) -> list[Message]:
        return self.select("SELECT body FROM messages WHERE run = ? ORDER BY id", run)

    def in_chat(self, chat: str, message: int) -> Message | None:
        return self.first("SELECT body FROM messages WHERE id = ? AND chat = ?", message, chat)

    def following(self, chat: str, after: int, limit: int = _PAGE_MESSAGES) -> list[Message]:
        query = "SELECT body FROM messages WHERE chat = ? AND id > ? ORDER BY id LIMIT ?"
        return self.select(query, chat, after, limit)

    def latest_first(self, chat: str) -> Iterator[Message]:
        rows = self.db.execute("SELECT body FROM messages WHERE chat = ? ORDER BY id DESC", (chat,))
        return (self._decode(body) for (body,) in rows)

    def since_summary(self, chat: str) -> list[Message]:
        """The last summary with the messages it kept and those after it. Nothing older is read."""
        messages, older = [], self.latest_first(chat)
        for message in older:
            messages.append(message)
            if message.summary:
                messages += islice(older, message.summary.kept)
                break
        return messages[::-1]

    def count_from(self, chat: str, message: int) -> int:
        query = "SELECT count(*) FROM messages WHERE chat = ? AND id >= ?"
        return int(self.db.execute(query, (chat, message)).fetchone()[0])

    def last_model(self, chat: str) -> str | None:
        return next((m.origin for m in self.latest_first(chat) if m.role == "assistant" and m.origin), None)

    def last_of_run(self, run: str) -> Message | None:
        return self.first("SELECT body FROM messages WHERE run = ? ORDER BY id DESC LIMIT 1", run)

    def page(
        self,
        by: Literal["run", "chat", "timeline"],
        key: str,
        before: int | None,
        timeline: str | None = None,
    ) -> tuple[list[Message], bool]:
        """The latest messages before one, oldest first, and whether there are more."""
        rows = self.db.execute(
            f"""SELECT body FROM messages WHERE {by} = ?1 AND id < ?2 AND (?3 IS NULL OR timeline = ?3)
            ORDER BY id DESC""",
            (key, self.next_id() if before is None else before, timeline),
        )
        page: list[Message] = []
        size = 0
        for (body,) in rows:
            if len(page) == _PAGE_MESSAGES or size > _PAGE_BYTES:
                return page[::-1], True
            page.append(self._decode(body))
            size += len(body)
        return page[::-1], False
