"""A chat as a Markdown document."""

import re
from collections.abc import Iterator
from datetime import UTC

from clai_tui.protocol.chats import SHELL_ORIGIN, Chat
from clai_tui.protocol.messages import Image, Message, Text, ToolCall, ToolResult
from clai_tui.protocol.tasks import WAKE_PROMPT

_FENCE = re.compile(r"^ {0,3}(`{3,}|~{3,})(.*)$", re.MULTILINE)


def heading(chat: Chat) -> str:
    return f"# {_inline(chat.title)}\n\nChat `{chat.id}` of the workspace {_inline(chat.workspace)}."


def blocks(message: Message) -> Iterator[str]:
    """Thinking and image data are left out."""
    if message.origin == SHELL_ORIGIN:
        return  # it repeats the command and its result
    if message.role in ("user", "assistant"):
        speaker = "You" if message.role == "user" else f"Agent ({_inline(message.origin)})"
        speaker = "A background task" if message.from_task else speaker
        speaker = "clai" if message.role == "user" and message.text == WAKE_PROMPT else speaker
        yield f"## {speaker}, {message.at.astimezone(UTC):%Y-%m-%d %H:%M} UTC"
    for part in message.parts:
        match part:
            case Text() if message.role == "notice":
                yield f"*{_inline(part.text)}*"
            case Text() if part.text.strip():
                yield _closed(part.text.strip("\n"))
            case Image():
                yield f"*An image ({_inline(part.media_type)})*"
            case ToolCall():
                yield f"**Call: {_inline(part.name)}**\n\n{_fenced(part.arguments, 'json')}"
            case ToolResult():
                label = "Denied" if part.denied else "Error" if part.is_error else "Result"
                yield f"**{label}**\n\n{_fenced(part.text)}"
    if message.recalled:
        yield f"*{_inline(message.recalled.label)}*"
    if message.summary:
        yield _fenced(message.summary.text)
    if message.interrupted:
        yield "*The reply was interrupted.*"


def _inline(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>&#~]", r"\\\g<0>", " ".join(text.split()))


def _fenced(text: str, language: str = "") -> str:
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def _closed(text: str) -> str:
    """A code block that was left open would swallow the rest of the document."""
    opened = ""
    for fence, rest in _FENCE.findall(text):
        if not opened and "`" not in rest:
            opened = fence
        elif opened and fence.startswith(opened) and not rest.strip():
            opened = ""
    return f"{text}\n{opened}" if opened else text
