"""Subscriptions to hosts that outlast a cut link: they resume from their cursor, or with a new snapshot."""

from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress

import anyio
from anyio.streams.memory import MemoryObjectSendStream
from msgspec.structs import replace

from clai_tui.protocol.api import FollowEvents, Token
from clai_tui.protocol.commands import Subscription, Watch
from clai_tui.protocol.errors import ClaiError, Unavailable
from clai_tui.protocol.events import Cursor, DurableEvent, Event
from clai_tui.runtime.bus import as_line
from clai_tui.runtime.hosts.failures import Unreadable
from clai_tui.runtime.hosts.feature import Hosts
from clai_tui.runtime.hosts.host import Host

_PAUSE_SECONDS = 0.2
_Numbered = Watch | FollowEvents


async def follow_host(host: Host, subscription: Subscription, token: Token | None) -> AsyncGenerator[bytes]:
    """Yields nothing once the host has accepted it; what is wrong before that is raised."""
    accepted = placed = skipping = False
    while True:
        try:
            async with aclosing(host.follow(subscription, token)) as batches:
                async for events in batches:
                    accepted = True
                    shown: list[Event] = []
                    for event in events:
                        if isinstance(event, Cursor | DurableEvent) and isinstance(subscription, _Numbered):
                            subscription = replace(subscription, after=event.seq)
                        if not isinstance(event, Cursor):
                            shown.append(event)
                        elif event.gap or skipping or not placed:
                            shown.append(replace(event, host=host.name, gap=event.gap or skipping))
                            placed, skipping = True, False
                    yield b"".join(map(as_line, shown))
        except ClaiError as error:
            if not accepted:
                raise
            if not skipping and isinstance(error, Unreadable) and isinstance(subscription, _Numbered):
                # Resuming would meet the same event again.
                subscription, skipping = replace(subscription, after=None), True
            elif not isinstance(error, Unavailable):
                return  # the client asks again, and is told
        await anyio.sleep(_PAUSE_SECONDS)
        try:
            await host.back()
        except Unavailable:
            return


async def watch_all(
    hosts: Hosts, command: Watch | FollowEvents, token: Token | None, here: AsyncGenerator[bytes]
) -> AsyncGenerator[bytes]:
    """Each machine's events in its own order, with its own numbers."""
    sender, receiver = anyio.create_memory_object_stream[bytes]()
    cursors, followed = command.hosts or {}, set[Host]()
    scopes: list[anyio.CancelScope] = []

    async def pump(scope: anyio.CancelScope, host: Host | None) -> None:
        with scope, suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
            if host is None:
                await _pour(here, sender)
                return
            subscription = replace(command, after=cursors.pop(host.name, None), hosts=None)
            while not host.scope.cancel_called:
                with suppress(ClaiError):
                    await host.back()
                    await _pour(follow_host(host, subscription, token), sender)
                    return
                await anyio.sleep(1)

    def begin(host: Host | None) -> None:
        scopes.append(scope := anyio.CancelScope())
        hosts.tasks.start_soon(pump, scope, host)

    def follow_new_hosts(event: Event | None) -> None:
        for host in set(hosts.known.values()) - followed if event is None else ():
            followed.add(host)
            begin(host)

    hosts.listeners.append(follow_new_hosts)
    try:
        begin(None)
        follow_new_hosts(None)
        with sender, receiver:
            async for lines in receiver:
                yield lines
    finally:
        hosts.listeners.remove(follow_new_hosts)
        for scope in scopes:
            scope.cancel()


async def _pour(stream: AsyncGenerator[bytes], into: MemoryObjectSendStream[bytes]) -> None:
    async with aclosing(stream):
        async for lines in stream:
            await into.send(lines)
