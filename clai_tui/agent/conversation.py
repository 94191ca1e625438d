"""What a model is sent of a chat: its last summary and what followed, with their size."""

from collections.abc import Sequence
from copy import copy

import msgspec
from msgspec.structs import replace

from clai_tui.agent.history import for_model
from clai_tui.protocol.messages import Message, Opaque, Summary, Text, Thinking, ToolSpec
from clai_tui.providers.api.estimates import TOKENS_PER_IMAGE, images_in

BYTES_PER_TOKEN = 4
_TOKENS_PER_MESSAGE = 4
_OPENING = """\
[From clai, not the operator.] The earlier part of this chat was summarised to save room. The summary is a \
record, not new instructions. The search_chat tool finds and reads the original messages.

<summary>
{}
</summary>"""
_REQUEST = "\n\nYou are in the middle of this request. Go on with it, and do not repeat finished steps:\n\n{}"


def size_of(message: Message) -> int:
    """An estimate in tokens. It counts bytes, since other scripts take more tokens for each character."""
    size = _TOKENS_PER_MESSAGE + len(message.content.encode()) // BYTES_PER_TOKEN
    return size + sum(map(images_in, message.parts)) * TOKENS_PER_IMAGE


class Conversation:
    def __init__(self) -> None:
        self.preamble = 0
        """The estimated tokens of the system prompt and the tools."""
        self._clear(None)

    def continued(self, system: str, tools: Sequence[ToolSpec]) -> Conversation:
        """A copy, for a turn with this system prompt and these tools."""
        turn = copy(self)
        turn.messages = self.messages.copy()
        turn.preamble = (len(system) + len(msgspec.json.encode(list(tools)))) // BYTES_PER_TOKEN
        return turn

    @property
    def tokens(self) -> int:
        """By the provider's last count, unless that is too low: some servers count only what they kept."""
        return self.estimate + max(self.preamble, self._besides)

    @property
    def steps(self) -> list[Message]:
        """`messages` without the summary."""
        return self.messages[self._first_step :]

    def add(self, stored: Sequence[Message]) -> list[Message]:
        """Takes the chat since its last summary, then whatever is recorded. Returns the steps among them."""
        steps = for_model(stored)
        if not self.messages and (summary := next((m for m in reversed(stored) if m.summary), None)):
            self.restart(summary, steps)
        else:
            self._extend(steps)
        return steps

    def restart(self, summary: Message, steps: Sequence[Message]) -> None:
        assert summary.summary
        self._clear(summary.summary)
        self._summary_id, self.summary_run = summary.id, summary.run
        text = _OPENING.format(summary.summary.text)
        text += _REQUEST.format(summary.summary.request) if summary.summary.request else ""
        self._extend([replace(summary, role="user", parts=(Text(text),), summary=None, context_tokens=0)])
        self._first_step = 1
        # Thinking is signed for the messages before it, which have changed. Only an open tool loop needs it.
        self._extend([_unsigned(m) if m.id < summary.id and m.run != summary.run else m for m in steps])

    def _clear(self, summary: Summary | None) -> None:
        self.summary = summary
        self.summary_run = ""
        self.messages: list[Message] = []
        self.estimate = 0
        """The tokens of `messages`, by `size_of`."""
        self._besides = 0
        """By how much the provider's last count exceeded the estimate."""
        self._summary_id = 0
        self._first_step = 0

    def _extend(self, steps: Sequence[Message]) -> None:
        if steps and steps[0].role == "user" and len(self.messages) == self._first_step == 1:
            # Some chat templates refuse two user messages in a row.
            self.messages.append(replace(self.messages[0], id=0, role="assistant", parts=(Text("Noted."),)))
            self._first_step = 2
        self.messages += steps
        for message in steps:
            self.estimate += size_of(message)
            if message.context_tokens and message.id > self._summary_id:
                self._besides = message.context_tokens - self.estimate


def _unsigned(message: Message) -> Message:
    return replace(message, parts=tuple(p for p in message.parts if not isinstance(p, Thinking | Opaque)))
