"""How far a CLI's own conversation has followed a chat."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from clai_tui.protocol.messages import Message

_FILE = "bookmark.json"


class Position(msgspec.Struct, frozen=True):
    """The history of the request that the CLI answered last."""

    first: int
    last: int
    count: int

    @classmethod
    def of(cls, messages: Sequence[Message]) -> Position:
        return cls(messages[0].id, messages[-1].id, len(messages))

    def unseen(self, messages: Sequence[Message], provider: str) -> Sequence[Message] | None:
        """What follows the CLI's reply. None if the chat was summarised, or that reply was never recorded."""
        if len(messages) <= self.count + 1 or Position.of(messages[: self.count]) != self:
            return None
        reply = messages[self.count]
        ours = reply.role == "assistant" and reply.origin.startswith(f"{provider}:") and not reply.interrupted
        return messages[self.count + 1 :] if ours else None


class Bookmark(msgspec.Struct, frozen=True):
    """On disk only between turns: after a crash or a cancel, nobody knows what the CLI has saved."""

    kind: str
    position: Position
    resume: dict[str, Any]

    @staticmethod
    def take(folder: Path) -> Bookmark | None:
        with suppress(OSError, msgspec.DecodeError):
            data = (folder / _FILE).read_bytes()
            (folder / _FILE).unlink()
            return msgspec.json.decode(data, type=Bookmark)
        return None

    def save(self, folder: Path) -> None:
        with suppress(OSError):  # without it, the chat is rebuilt
            (folder / _FILE).write_bytes(msgspec.json.encode(self))
