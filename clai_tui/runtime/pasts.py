"""What a chat held before a run. A long one is kept between turns, so that only what is new is read."""

from collections.abc import Sequence
from itertools import takewhile

from clai_tui.agent.conversation import Conversation
from clai_tui.protocol.messages import Image, Message, ToolResult
from clai_tui.protocol.runs import Run
from clai_tui.store.store import Store

_WORTH_KEEPING = 200
"""Fewer messages are read again in under a millisecond."""
_KEPT_BYTES = 32 << 20
_BYTES_PER_MESSAGE = 500


class Past:
    """Since the chat's last summary."""

    def __init__(self) -> None:
        self.conversation = Conversation()
        self.recalled: set[str] = set()
        """The notes that came with its prompts."""
        self.runs: set[str] = set()
        """Its turns, and their helpers' runs."""
        self.first = self.last = self.count = self.size = 0

    def add(self, messages: Sequence[Message], store: Store) -> None:
        if not messages:
            return
        self.conversation.add(messages)
        self.recalled.update(source for m in messages if m.recalled for source in m.recalled.sources)
        turns = {message.run for message in messages if message.role in ("user", "assistant")}
        self.runs.update(run.id for run in store.runs.with_tasks(turns))
        self.first, self.last = self.first or messages[0].id, messages[-1].id
        self.count += len(messages)
        self.size += sum(map(_bytes_of, messages))


class Pasts:
    def __init__(self) -> None:
        self._kept: dict[str, Past] = {}
        """By chat, the last used last."""

    def before(self, run: Run, store: Store) -> tuple[Past, list[Message]]:
        """With the messages that follow it. The past is shared: change only a copy."""
        past = self._kept.pop(run.chat, None)
        fresh = store.messages.following(run.chat, past.last, limit=-1) if past else []
        if not (past and _still_holds(past, fresh, run.chat, store)):
            past, fresh = Past(), store.messages.since_summary(run.chat)
        if any(message.summary and message.run == run.id for message in fresh):
            return past, fresh  # it resumes after a summary of its own, which comes first
        earlier = list(takewhile(lambda message: message.run != run.id, fresh))
        past.add(earlier, store)
        if past.count >= _WORTH_KEEPING:
            self._kept[run.chat] = past
            while sum(kept.size for kept in self._kept.values()) > _KEPT_BYTES:
                del self._kept[next(iter(self._kept))]
        return past, fresh[len(earlier) :]


def _still_holds(past: Past, fresh: Sequence[Message], chat: str, store: Store) -> bool:
    """Not after a new summary, or once any of it is deleted."""
    whole = store.messages.count_from(chat, past.first) == past.count + len(fresh)
    return whole and not any(message.summary for message in fresh)


def _bytes_of(message: Message) -> int:
    results = (image for part in message.parts if isinstance(part, ToolResult) for image in part.images)
    images = (*results, *(part for part in message.parts if isinstance(part, Image)))
    return _BYTES_PER_MESSAGE + len(message.content) + sum(len(image.data) for image in images)
