"""One other machine: keeps a link to it and a copy of its fleet, and carries commands there."""

import logging
import math
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing, suppress
from functools import partial
from pathlib import Path
from typing import Any, Literal

import anyio
import msgspec
from anyio.to_thread import run_sync
from msgspec.structs import replace

from clai_tui.config.models.hosts import HostSettings
from clai_tui.protocol import bridge
from clai_tui.protocol.api import Token
from clai_tui.protocol.commands import Command, FollowFleet, Subscription
from clai_tui.protocol.errors import BY_HTTP_STATUS, ClaiError, Unavailable
from clai_tui.protocol.events import Alerted, Event, FleetChanged, FleetSnapshot, RequestChanged
from clai_tui.protocol.fleet import Card
from clai_tui.protocol.hosts import HostInfo
from clai_tui.protocol.version import VERSION
from clai_tui.runtime.clock import Clock
from clai_tui.runtime.hosts.failures import LinkLost, NeedsPerson, Unreadable
from clai_tui.runtime.hosts.known import Known
from clai_tui.runtime.hosts.link import Link, open_link
from clai_tui.runtime.hosts.names import qualified, unqualified
from clai_tui.runtime.signal import Signal

_FIRST_RETRY, _SLOWEST_RETRY, _RETRY_FOR_A_PERSON = 0.25, 30, 600
_SAVE_SECONDS = 60
_SNAPSHOT_SECONDS = 30
_LONGEST_SILENCE = 75
"""A runtime tells its status at least every 30 seconds."""
_LARGEST_FLEET = 32 << 20
"""After so many bytes of changes the copy is replaced, so that a host cannot make it grow for ever."""
_READ_IN_PLACE = 128 << 10
"""A larger answer is read on a thread, so that this machine's runs do not wait for it."""
log = logging.getLogger(__name__)


class Host:
    def __init__(
        self,
        name: str,
        settings: HostSettings,
        file: Path,
        clock: Clock,
        tell: Callable[[Event | None], None],
    ) -> None:
        """`tell` hears each change of its fleet, or None when all of it should be read again."""
        self.name, self.settings, self.file = name, settings, file
        self.known = Known.load(file, settings.ssh)
        self.problem: str | None = None
        self.connecting = True
        """An attempt is under way that somebody may wait for: the first, or one that was asked for."""
        self.ssh_agent: str | None = None
        self.changed_at = -math.inf
        """When a command last went there that `known` may not show yet."""
        self.overdue = 0
        """Fleet-wide reads that it has not answered in time, and still owes."""
        self.last_replies: dict[bytes, list[Any]] = {}
        self.scope = anyio.CancelScope()
        self._clock, self._tell = clock, tell
        self._link: Link | None = None
        self._version: str | None = None
        self._asked = False
        """Only a person's attempt may start a runtime that was stopped there."""
        self._changed = Signal()

    @property
    def connected(self) -> bool:
        return self._link is not None

    def info(self) -> HostInfo:
        linked: Literal["slow", "connected"] = "slow" if self.overdue else "connected"
        return HostInfo(
            name=self.name,
            ssh=self.settings.ssh,
            state=linked if self._link else "connecting" if self.connecting else "stale",
            version=self._version or (self.known.status.version if self.known.status else None),
            workspaces=len(self.known.cards),
            stale_since=None if self._link else self.known.at,
            problem=self.problem,
        )

    def cards(self) -> list[Card]:
        cards = list(self.known.cards.values())
        return cards if self._link else [replace(card, stale_since=self.known.at) for card in cards]

    async def reconnect(self, ssh_agent: str | None) -> None:
        self.ssh_agent = ssh_agent or self.ssh_agent
        if not self._link:
            self.connecting = self._asked = True
            self._changed.fire()
        await self._reach()

    async def back(self) -> None:
        """Wait until it is connected, however long. Raises once it is taken out of the Fleet."""
        await self._changed.until(lambda: self._link or self.scope.cancel_called)
        await self._reach()

    async def call[R](self, command: Command[R], token: Token | None = None) -> R:
        link = await self._reach()
        try:
            with link.ask(unqualified(command, self.name), token) as channel:
                body = self._accepted(*await channel.receive())
        except LinkLost as error:
            doubt = "" if command.access == "read" else " It may have carried out the command."
            raise LinkLost(f"{self.name} did not answer: {error}{doubt}") from None
        finally:
            if command.access != "read":
                self.changed_at = anyio.current_time()
        reply: R = await self._understood(partial(msgspec.json.decode, type=command.reply_type()), body)
        return reply

    async def follow(self, subscription: Subscription, token: Token | None) -> AsyncGenerator[list[Event]]:
        """No events once it is accepted, then batches, until `LinkLost`."""
        async with aclosing(self._batches(await self._reach(), subscription, token)) as batches:
            async for events, _ in batches:
                yield events

    async def serve(self) -> None:
        pause = _FIRST_RETRY
        with self.scope:
            while True:
                began, asked, self._asked = anyio.current_time(), self._asked, False
                error = await self._attempt(start=asked)
                if self._link or self.problem != str(error):
                    log.info("Host %s: %s", self.name, error)
                    self._link, self.problem = None, str(error)
                    self._tell(None)
                if self._asked:  # asked for meanwhile, so it gets an attempt of its own
                    continue
                self.connecting = False
                self._changed.fire()
                lasted = anyio.current_time() - began > _SLOWEST_RETRY
                pause = _FIRST_RETRY if lasted or asked else min(2 * pause, _SLOWEST_RETRY)
                with anyio.move_on_after(_RETRY_FOR_A_PERSON if isinstance(error, NeedsPerson) else pause):
                    await self._changed.until(lambda: self.connecting)

    def retire(self) -> None:
        self.scope.cancel()
        self._link, self.connecting, self.problem = None, False, "Its settings changed, or it was removed."
        self._changed.fire()

    async def _attempt(self, start: bool) -> ClaiError:
        try:
            async with open_link(self.name, self.settings, start, self.ssh_agent) as link:
                self._version = link.version
                while True:
                    await self._mirror(link)
        except ClaiError as error:
            return error
        except Exception as error:  # one host's oddity must not take the others with it
            log.exception("The link to %s failed", self.name)
            return ClaiError(f"The link failed ({error!r}).")
        finally:
            if self._link:
                self._save()

    async def _mirror(self, link: Link) -> None:
        taken, saved_at = 0, -math.inf
        async with aclosing(self._batches(link, FollowFleet(), None, _LARGEST_FLEET)) as batches:
            while taken <= _LARGEST_FLEET:
                try:
                    with anyio.fail_after(_LONGEST_SILENCE if taken else _SNAPSHOT_SECONDS):
                        while not (batch := await anext(batches))[0]:
                            pass
                except TimeoutError:
                    raise LinkLost("Its runtime does not answer.") from None
                events, size = batch
                if not taken and not isinstance(events[0], FleetSnapshot):
                    raise LinkLost("It did not begin with its Fleet.")
                taken += size
                for event in events:
                    self._take(link, event)
                if anyio.current_time() > saved_at + _SAVE_SECONDS:
                    saved_at = anyio.current_time()
                    self._save()

    def _take(self, link: Link, event: Event) -> None:
        self.known.apply(event)
        if isinstance(event, FleetSnapshot):
            self._link, self.connecting, self._asked, self.problem = link, False, False, None
            self._changed.fire()
            self._tell(None)
        elif isinstance(event, FleetChanged | RequestChanged | Alerted):
            self._tell(event)

    def _save(self) -> None:
        self.known.at = self._clock.now()
        self.known.save(self.file)

    async def _batches(
        self, link: Link, subscription: Subscription, token: Token | None, largest: int = bridge.LARGEST_FRAME
    ) -> AsyncGenerator[tuple[list[Event], int]]:
        decoder: msgspec.json.Decoder[Event] = msgspec.json.Decoder(Event)
        with link.ask(unqualified(subscription, self.name), token) as channel:
            while True:
                lines = self._accepted(*await channel.receive())
                if len(lines) > largest:
                    raise NeedsPerson(f"Its Fleet is over {largest >> 20} MB, too large to show here.")
                yield await self._understood(decoder.decode_lines, lines), len(lines)

    async def _reach(self) -> Link:
        await self._changed.until(lambda: self._link or not self.connecting)
        if not self._link:
            raise Unavailable(f"{self.name} is out of reach: {self.problem}")
        return self._link

    def _accepted(self, status: int, body: bytes) -> bytes:
        if status in (bridge.REPLY, bridge.OPENED, bridge.EVENTS):
            return body
        words = "It answered with an error that cannot be read."
        with suppress(msgspec.DecodeError, ValueError, KeyError):
            words = msgspec.json.decode(body, type=dict[str, str])["error"][:4000]
        if words.startswith(("This runtime does not know", "Bad request")):
            words += self._versions()
        raise BY_HTTP_STATUS.get(status, ClaiError)(f"{self.name}: {words}")

    async def _understood[R](self, decode: Callable[[bytes], R], body: bytes) -> R:
        def read() -> R:
            return qualified(decode(body), self.name)

        try:
            return read() if len(body) < _READ_IN_PLACE else await run_sync(read, abandon_on_cancel=True)
        except (msgspec.DecodeError, ValueError, RecursionError) as error:
            what = f"{self.name} sent what this clai cannot read ({str(error)[:200]})."
            raise Unreadable(what + self._versions()) from None

    def _versions(self) -> str:
        if self._version == VERSION:
            return ""
        return f" It has clai {self._version} and this is {VERSION}: upgrade the older of the two."
