"""Searches chats. Messages are indexed in the background, and before a search whatever is still missing."""

from contextlib import suppress

import anyio

from clai_tui.protocol.chats import Chat, ChatHit
from clai_tui.protocol.errors import UsageError
from clai_tui.protocol.messages import Message
from clai_tui.protocol.words import excerpt, fold, terms
from clai_tui.runtime.journal import DiskFull, Journal
from clai_tui.runtime.signal import Signal
from clai_tui.store.message_index import MessageIndex

_GATHER_SECONDS = 30
_REST_SECONDS = 0.1


class Search:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._index = MessageIndex(journal.store.db, Message)
        self._committed = Signal()
        journal.listeners.append(lambda _: self._committed.fire())

    async def serve(self) -> None:
        while True:
            await self._committed.until(lambda: self._index.behind)
            await anyio.sleep(_GATHER_SECONDS)
            with suppress(DiskFull):
                await self._catch_up(_REST_SECONDS)

    async def in_chat(self, chat: str, wanted: list[str], before: int | None, limit: int) -> list[Message]:
        return await self._search([chat], wanted, before, limit)

    async def hits(self, query: str, chats: list[Chat], limit: int) -> list[ChatHit]:
        if not (wanted := terms(query)):
            raise UsageError("Give at least one word to search for.")
        hits = [
            ChatHit(
                chat=chat.id, workspace=chat.workspace, title=chat.title, at=chat.used_at, excerpt=chat.title
            )
            for chat in chats
            if all(term in fold(chat.title) for term in wanted)
        ]
        by_id = {chat.id: chat for chat in chats}
        found = await self._search(list(by_id), wanted, None, limit)
        # A title that is only the start of a matching prompt would tell of it twice.
        hits = [
            h for h in hits if not any(m.chat == h.chat and m.text.startswith(h.title[:-1]) for m in found)
        ]
        excerpts = await anyio.to_thread.run_sync(lambda: {m.id: excerpt(m.content, wanted) for m in found})
        hits += [
            ChatHit(
                chat=message.chat,
                workspace=by_id[message.chat].workspace,
                title=by_id[message.chat].title,
                at=message.at,
                excerpt=excerpts[message.id],
                message=message.id,
                run=message.run,
                role=message.role,
            )
            for message in found
        ]
        return hits[:limit]

    async def _search(
        self, chats: list[str], wanted: list[str], before: int | None, limit: int
    ) -> list[Message]:
        await self._catch_up()
        end = before or self._journal.store.messages.next_id()
        return await self._journal.store.read_aside(
            lambda db: MessageIndex(db, Message).search(chats, wanted, end, limit)
        )

    async def _catch_up(self, rest: float = 0) -> None:
        """Raises `DiskFull` rather than let a search miss something."""
        newest = self._journal.store.messages.next_id() - 1
        while self._index.behind and self._index.last_message < newest:
            with self._journal.transaction():
                self._index.add_batch()
            await anyio.sleep(rest)
