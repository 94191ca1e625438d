"""A running CLI: lines in, lines out, and why it ended."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import anyio
import msgspec

from clai_tui.protocol.plain_text import one_line
from clai_tui.providers.base import ProviderError
from clai_tui.sandbox.program import RunningProgram

LONGEST_LINE = 64 << 20
"""Room for several images of the largest size, which a CLI may echo."""
_KEPT_ERROR_BYTES = 4000
_QUOTED_CHARACTERS = 600
_EXIT_SECONDS = 2


class ErrorOutput:
    """The end of what a program wrote to stderr."""

    def __init__(self) -> None:
        self._tail = b""
        self.listeners: list[Callable[[str], None]] = []
        """Each hears all that is kept, whenever there is more."""

    def hear(self, data: bytes) -> None:
        self._tail = (self._tail + data)[-_KEPT_ERROR_BYTES:]
        for listener in self.listeners:
            listener(str(self))

    def __str__(self) -> str:
        return self._tail.decode(errors="replace")


class Child:
    def __init__(
        self, title: str, program: RunningProgram, stderr: ErrorOutput, heard: Callable[[], None]
    ) -> None:
        self.program = program
        self.stderr = stderr
        self._title = title
        self._heard = heard
        self._spoke = False
        self._buffer = bytearray()
        self._sending = anyio.Lock()

    async def write(self, data: bytes) -> None:
        """A program that has stopped reading is found out by reading from it."""
        async with self._sending:
            with suppress(OSError, anyio.ClosedResourceError):
                await self.program.send(data)

    async def send(self, message: object) -> None:
        """As one line of JSON."""
        await self.write(msgspec.json.encode(message) + b"\n")

    async def read(self) -> bytes:
        """Whatever comes next; empty at the end. Not to be mixed with `line` or `receive`."""
        if data := await self.program.receive():
            self._heard()
        return data

    async def line(self) -> bytes | None:
        """None at the end."""
        searched = 0
        while (end := self._buffer.find(b"\n", searched)) < 0:
            if (searched := len(self._buffer)) > LONGEST_LINE:
                raise ProviderError("request", f"{self._title} wrote a line of over {LONGEST_LINE >> 20} MB.")
            if not (data := await self.read()) and not searched:
                return None
            self._buffer += data or b"\n"
        line = bytes(self._buffer[:end])
        del self._buffer[: end + 1]
        return line

    async def receive(self) -> dict[str, Any]:
        """The next line that is a JSON object. Raises `failure` at the end."""
        while (line := await self.line()) is not None:
            with suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                message = msgspec.json.decode(line, type=dict[str, Any])
                self._spoke = True
                return message
            self.stderr.hear(line[:_KEPT_ERROR_BYTES] + b"\n")
        raise await self.failure()

    async def failure(self) -> ProviderError:
        """For a program whose output has ended. Only one that got going is worth another try."""
        with anyio.move_on_after(_EXIT_SECONDS):
            await self.program.ended()
        said = one_line(str(self.stderr).strip()[-_QUOTED_CHARACTERS:], _QUOTED_CHARACTERS)
        text = f"{self._title} stopped: {self.program.ending}. {said}".strip()
        return ProviderError("server" if self._spoke else "request", text)
