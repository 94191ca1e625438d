"""Turns stored messages into a history that a model accepts."""

from collections.abc import Sequence

from msgspec.structs import replace

from clai_tui.protocol.messages import Message, Text, ToolResult
from clai_tui.tools.gate import INTERRUPTED


def for_model(stored: Sequence[Message]) -> list[Message]:
    """Each call is followed at once by one result, whatever was stored between them or never stored."""
    results = {result.call: message for message in stored for result in message.results}
    history = []
    for message in stored:
        if message.role in ("user", "assistant"):
            history.append(_with_recalled(message))
            for call in message.calls:
                missing = (ToolResult(call.id, INTERRUPTED, is_error=True),)
                history.append(results.get(call.id) or replace(message, id=0, role="tool", parts=missing))
    return history


def as_asked(step: Message) -> str:
    """The text of a user's step, without the notes that `for_model` put before it."""
    return step.text.removeprefix(step.recalled.text) if step.recalled else step.text


def _with_recalled(message: Message) -> Message:
    if not message.recalled:
        return message
    others = (part for part in message.parts if not isinstance(part, Text))
    return replace(message, parts=(Text(message.recalled.text + message.text), *others))
