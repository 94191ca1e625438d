"""One ssh process, and the requests that share it. Nothing that comes out of it is trusted."""

import math
import os
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from itertools import count

import anyio
import msgspec
from anyio.abc import Process
from anyio.streams.buffered import BufferedByteReceiveStream

from clai_tui.config.models.hosts import HostSettings
from clai_tui.config.ssh import clai_over_ssh
from clai_tui.protocol import bridge
from clai_tui.protocol.api import Token
from clai_tui.protocol.bridge import Head
from clai_tui.protocol.commands import Call, Subscription
from clai_tui.protocol.plain_text import one_line
from clai_tui.protocol.version import VERSION
from clai_tui.runtime.hosts.failures import LinkLost, NeedsPerson, explain
from clai_tui.runtime.signal import Signal

_GREETING_SECONDS = 30
_MOST_NOISE = 1 << 20
_LONGEST_HEAD = 256
_BACKLOG_BYTES = 8 << 20
_KEPT_STDERR = 8 << 10
_ENDED = (anyio.IncompleteRead, anyio.EndOfStream, anyio.BrokenResourceError, anyio.ClosedResourceError)


class Channel:
    """The answers to one request. A reader that falls behind is cut off, and asks again."""

    def __init__(self) -> None:
        self._frames: list[tuple[int, bytes]] = []
        self._size = 0
        self._lost: str | None = None
        self._changed = Signal()

    def put(self, status: int, body: bytes) -> None:
        if self._size > _BACKLOG_BYTES:
            self.close("It sends faster than this machine reads.")
        elif not self._lost:
            self._frames.append((status, body))
            self._size += len(body) + _LONGEST_HEAD
            self._changed.fire()

    def close(self, why: str) -> None:
        self._lost = self._lost or why
        self._changed.fire()

    async def receive(self) -> tuple[int, bytes]:
        await self._changed.until(lambda: self._frames or self._lost)
        if not self._frames:
            raise LinkLost(self._lost)
        status, body = self._frames.pop(0)
        self._size -= len(body) + _LONGEST_HEAD
        if status == bridge.ENDED:
            raise LinkLost("Its runtime went away.")
        return status, body


class Link:
    def __init__(self, name: str, settings: HostSettings, process: Process) -> None:
        assert process.stdout
        self.version = ""
        self._name, self._settings, self._process = name, settings, process
        self._stdout = BufferedByteReceiveStream(process.stdout)
        self._stderr = b""
        self._stderr_ended = anyio.Event()
        self._ids = count(1)
        self._channels: dict[int, Channel] = {}
        self._lost: str | None = None
        self._outbox, self._outgoing = anyio.create_memory_object_stream[bytes](math.inf)

    @contextmanager
    def ask(self, call: Call, token: Token | None) -> Iterator[Channel]:
        if self._lost:
            raise LinkLost(self._lost)
        head = Head(next(self._ids), route=call.route(), streams=isinstance(call, Subscription), token=token)
        self._outbox.send_nowait(bridge.frame(head, msgspec.json.encode(call)))
        channel = self._channels[head.id] = Channel()
        try:
            yield channel
        finally:
            if self._channels.pop(head.id, None):
                self._outbox.send_nowait(bridge.frame(Head(head.id)))

    async def greet(self) -> None:
        try:
            with anyio.fail_after(_GREETING_SECONDS):
                await self._stdout.receive_until(b"\n" + bridge.GREETING, _MOST_NOISE)
                line = await self._stdout.receive_until(b"\n", _LONGEST_HEAD)
        except TimeoutError, anyio.DelimiterNotFound:
            raise LinkLost(
                f"Its clai did not answer. Does `ssh {self._settings.ssh} true` return, or does a login "
                "script wait or print without end?"
            ) from None
        except _ENDED:
            raise await self._why_ended() from None
        self._stderr = b""  # a login script's words explain nothing that happens later
        dialect, _, version = line.decode(errors="replace").partition(" ")
        self.version = one_line(version, 30)
        if dialect != str(bridge.DIALECT):
            raise NeedsPerson(
                f"Its clai {self.version} cannot talk to {VERSION}. Upgrade the older of the two."
            )

    async def read(self) -> None:
        try:
            while True:
                head = msgspec.json.decode(await self._stdout.receive_until(b"\n", _LONGEST_HEAD), type=Head)
                body = await self._stdout.receive_exactly(head.size) if head.size else b""
                if channel := self._channels.get(head.id):
                    channel.put(head.status, body)
                    if head.status not in (bridge.OPENED, bridge.EVENTS):
                        del self._channels[head.id]
                await anyio.lowlevel.checkpoint()
        except msgspec.DecodeError, ValueError, RecursionError, anyio.DelimiterNotFound:
            self.close("It sent something that is not clai's, or too large.")
        except _ENDED:
            self.close(str(await self._why_ended()))

    async def write(self) -> None:
        assert self._process.stdin
        with suppress(*_ENDED, OSError):  # `read` tells why
            async for data in self._outgoing:
                await self._process.stdin.send(data)

    async def keep_stderr(self) -> None:
        assert self._process.stderr
        async for data in self._process.stderr:
            self._stderr = (self._stderr + data)[-_KEPT_STDERR:]
        self._stderr_ended.set()

    def close(self, why: str) -> None:
        self._lost = self._lost or why
        while self._channels:
            self._channels.popitem()[1].close(self._lost)

    def release(self) -> None:
        self.close("The connection closed.")
        self._outbox.close()
        self._outgoing.close()

    async def _why_ended(self) -> LinkLost:
        with anyio.move_on_after(1):
            await self._stderr_ended.wait()
            await self._process.wait()
        return explain(
            self._name, self._settings, self._process.returncode, self._stderr.decode(errors="replace")
        )


@asynccontextmanager
async def open_link(name: str, settings: HostSettings, start: bool, agent: str | None) -> AsyncIterator[Link]:
    """Without `start`, a runtime that was stopped on purpose stays so."""
    command = clai_over_ssh(settings, "host", "bridge", *(["--start"] if start else []))
    environment = {
        **os.environ,
        "SSH_ASKPASS_REQUIRE": "never",
        **({"SSH_AUTH_SOCK": agent} if agent else {}),
    }
    try:
        # In a session of its own, a jump host's ssh cannot ask on the runtime's terminal either.
        process = await anyio.open_process(command, env=environment, start_new_session=True)
    except OSError as error:
        raise NeedsPerson(
            f"This machine cannot run ssh ({error.strerror}). Install OpenSSH's client."
        ) from error
    link = Link(name, settings, process)
    try:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(link.keep_stderr)
            await link.greet()
            tasks.start_soon(link.read)
            tasks.start_soon(link.write)
            yield link
            tasks.cancel_scope.cancel()
    except ExceptionGroup as group:
        raise group.exceptions[0] from None
    finally:
        link.release()
        with suppress(ProcessLookupError):
            process.kill()
        with anyio.move_on_after(1, shield=True):
            await process.aclose()
