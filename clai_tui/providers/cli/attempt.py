"""A record that a program with tools of its own was set to work. What those tools did is in no history."""

from contextlib import suppress
from pathlib import Path

import msgspec

from clai_tui.config.disk import replace_file
from clai_tui.providers.base import ModelRequest, ProviderError

_FILE = "attempt.json"


class _Attempt(msgspec.Struct):
    run: str
    after_message: int


def record_attempt(folder: Path, request: ModelRequest) -> bool:
    """Returns whether an earlier attempt of this run never gave its final reply."""
    file, unfinished = folder / _FILE, False
    with suppress(OSError, msgspec.DecodeError):
        earlier = msgspec.json.decode(file.read_bytes(), type=_Attempt)
        since = (message for message in request.messages if message.id > earlier.after_message)
        answered = any(m.role == "assistant" and not (m.calls or m.interrupted) for m in since)
        unfinished = earlier.run == request.run and not answered
    try:
        replace_file(file, msgspec.json.encode(_Attempt(request.run, max(m.id for m in request.messages))))
    except OSError as error:
        raise ProviderError("server", f"{file} cannot be written: {error.strerror}") from error
    return unfinished


def forget_attempt(folder: Path) -> None:
    with suppress(OSError):
        (folder / _FILE).unlink()
