"""A tool call in a few words, the same in the UI and on the command line."""

from typing import Any

import msgspec

from clai_tui.protocol.messages import ToolCall

_SUBJECTS = ("command", "task", "pattern", "path", "url", "query", "question", "summary", "host", "name")


def arguments_of(call: ToolCall) -> dict[str, Any]:
    """What is not a JSON object counts as one argument."""
    try:
        return msgspec.json.decode(call.arguments, type=dict[str, Any])
    except ValueError, msgspec.DecodeError, RecursionError:
        return {"arguments": call.arguments}


def subject_of(call: ToolCall) -> str:
    """The argument that says most about it."""
    arguments = arguments_of(call)
    return next((str(arguments[key]) for key in (*_SUBJECTS, "arguments") if key in arguments), "")
