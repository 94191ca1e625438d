"""The chats that people wrote to. Triggers add, move and delete the rows."""

import json
import sqlite3
from collections.abc import Collection
from datetime import UTC, datetime
from typing import Literal

from clai_tui.protocol.chats import Chat
from clai_tui.protocol.runs import MAIN_AGENT
from clai_tui.store.table import matching

TitledBy = Literal["prompt", "model", "operator"]


class ChatRows:
    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db

    def select(self, workspace: str | None, chat: str | None = None) -> list[Chat]:
        """Last used first."""
        condition, values = matching(workspace=workspace, id=chat)
        rows = self.db.execute(
            f"""SELECT id, workspace, title, used_at,
            id IS (SELECT chat FROM workspaces WHERE name = workspace),
            model, context_tokens, dollars, unpriced
            FROM chats JOIN chat_facts ON chat = id WHERE {condition} ORDER BY used_at DESC""",
            values,
        )
        return [
            Chat(
                id=id_,
                workspace=owner,
                title=title,
                used_at=datetime.fromtimestamp(at, UTC),
                current=bool(now),
                model=model,
                context_tokens=tokens,
                cost_usd=dollars,
                unpriced_tokens=unpriced,
            )
            for id_, owner, title, at, now, model, tokens, dollars, unpriced in rows
        ]

    def titles(self, chats: Collection[str]) -> dict[str, str]:
        query = "SELECT id, title FROM chats WHERE id IN (SELECT value FROM json_each(?))"
        return dict(self.db.execute(query, (json.dumps(list(chats)),)))

    def touch(self, chat: str, at: datetime) -> None:
        self.db.execute("UPDATE chats SET used_at = ? WHERE id = ?", (at.timestamp(), chat))

    def titled_by(self, chat: str) -> TitledBy | None:
        row = self.db.execute("SELECT titled_by FROM chats WHERE id = ?", (chat,)).fetchone()
        return row[0] if row else None

    def set_title(self, chat: str, title: str, by: TitledBy) -> None:
        self.db.execute("UPDATE chats SET title = ?, titled_by = ? WHERE id = ?", (title, by, chat))

    def agent(self, chat: str) -> str:
        row = self.db.execute("SELECT agent FROM chats WHERE id = ?", (chat,)).fetchone()
        return row[0] if row else MAIN_AGENT

    def runs(self, chat: str) -> list[str]:
        return [run for (run,) in self.db.execute("SELECT id FROM runs WHERE chat = ? ORDER BY n", (chat,))]
