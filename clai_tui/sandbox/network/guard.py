"""The one way out: check the name, resolve it once, check the address, and dial that address."""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import suppress
from typing import NoReturn

import anyio
from anyio.abc import ByteStream
from msgspec import Struct

from clai_tui.config.hosts import LOCALHOST, Address, BadHost, Endpoint, HostPattern, as_address
from clai_tui.config.models.agent import AgentSettings
from clai_tui.protocol.inbox import Need, Request
from clai_tui.sandbox.network.addresses import Zone, zone_of
from clai_tui.sandbox.network.default_hosts import is_default
from clai_tui.sandbox.network.dialer import Dialer
from clai_tui.sandbox.network.http_peer import BROKEN, cause_of
from clai_tui.sandbox.network.registries import Registries, machine_registries
from clai_tui.sandbox.network.upstream import Upstream, upstream_for

MOST_ASKS = 8
"""For one command or one fetch, so that a loop over names cannot flood the inbox."""
CONNECT_SECONDS = 20
_LOOK_UP_SECONDS_BEHIND_PROXY = 3

_PUBLIC = frozenset({Zone.PUBLIC})
_LISTED = _PUBLIC | {Zone.PRIVATE}
_ANYWHERE = _LISTED | {Zone.LOOPBACK}


class Refused(Exception):
    """Policy or a person said no."""


class Unreachable(Exception):
    """The connection was allowed, and failed."""


class Link(Struct, frozen=True):
    stream: ByteStream
    upstream: Upstream | None = None
    """Set when `stream` ends at the machine's proxy, which wants whole URLs and its own headers."""


def host_need(host: str, reason: str) -> Need:
    """The request for an entry of `allow_hosts`. Raises `BadHost`, a ValueError, if `host` is not one."""
    pattern = HostPattern.parse(host.strip())
    if pattern == HostPattern(LOCALHOST):
        raise ValueError('localhost needs a port, such as "localhost:5432"')
    parent = pattern.parent()
    return Need(
        kind="host",
        summary=str(pattern),
        detail=reason,
        rule="not in allow_hosts",
        setting="allow_hosts",
        entries=(str(pattern),),
        domain=str(parent) if parent else None,
    )


def allowed_patterns(entries: Iterable[str]) -> Iterator[HostPattern]:
    """An entry that cannot be read allows nothing."""
    for entry in entries:
        with suppress(BadHost):
            yield HostPattern.parse(entry)


def denial(settings: AgentSettings, target: Endpoint) -> str | None:
    """Why nobody may even be asked for `target`."""
    if settings.network == "off":
        return 'this agent has network = "off"'
    for entry in settings.deny_hosts:
        try:
            if HostPattern.parse(entry).matches(target):
                return f'deny_hosts has "{entry}"'
        except BadHost as error:
            return f"in deny_hosts, {error}"
    return None


class NetworkGuard:
    """Serves one command or one tool call. It reads `settings` for every connection."""

    def __init__(
        self,
        settings: Callable[[], AgentSettings],
        ask: Callable[[Need], Awaitable[Request]],
        refused: Callable[[str], None],
        *,
        dialer: Dialer | None = None,
        registries: Registries | None = None,
    ) -> None:
        self._settings = settings
        self._ask = ask
        self._refused = refused
        self._dialer = dialer or Dialer()
        self._registries = registries or machine_registries()
        self._asking: defaultdict[HostPattern, anyio.Lock] = defaultdict(anyio.Lock)
        self._answers: dict[HostPattern, Request] = {}
        self._refusals: set[str] = set()

    async def permit(self, target: Endpoint) -> frozenset[Zone]:
        """Check the name, waiting for a person if it is unlisted. Returns where its addresses may lie."""
        if zones := await self._zones(target):
            return zones
        wanted = HostPattern.narrowest_for(target)
        if wanted not in self._asking and len(self._asking) >= MOST_ASKS:
            self._refuse("Further hosts", f"one command may ask for at most {MOST_ASKS} unlisted hosts")
        async with self._asking[wanted]:
            if wanted not in self._answers:
                need = await anyio.to_thread.run_sync(host_need, str(wanted), f"A connection to {target}.")
                self._answers[wanted] = await self._ask(need)
        if zones := await self._zones(target):
            return zones
        answer = self._answers[wanted]
        outcome = "the grant is gone" if answer.granted else f"the request for it was {answer.status}"
        reason = f" Reason: {answer.answer}" if answer.answer else ""
        raise Refused(f"{wanted} is not in allow_hosts, and {outcome}.{reason}")

    async def connect(self, target: Endpoint, *, plain_http: bool = False) -> Link:
        zones = await self.permit(target)
        try:
            upstream = upstream_for(target, "http" if plain_http else "https", self._dialer.environment)
            with anyio.fail_after(CONNECT_SECONDS):
                if upstream is None:
                    addresses = self._usable(target, await self._dialer.addresses_of(target.host), zones)
                    return Link(await self._dialer.connect_any(addresses, target.port))
                # Behind a proxy, outside names often have no address that this machine can see.
                with suppress(OSError), anyio.move_on_after(_LOOK_UP_SECONDS_BEHIND_PROXY):
                    for address in await self._dialer.addresses_of(target.host):
                        self._usable(target, [address], zones)
                stream = await self._dialer.through(upstream, None if plain_http else target)
                return Link(stream, upstream if plain_http else None)
        except TimeoutError as error:
            raise Unreachable(f"Cannot reach {target}: no answer in {CONNECT_SECONDS} seconds.") from error
        except (*BROKEN, ValueError) as error:
            raise Unreachable(f"Cannot reach {target}: {cause_of(error)}.") from error

    async def _zones(self, target: Endpoint) -> frozenset[Zone] | None:
        """None for a host that a person could allow."""
        settings = self._settings()
        if reason := denial(settings, target):
            self._refuse(target, reason)
        if address := as_address(target.host):
            self._usable(target, [address], _ANYWHERE if settings.network == "host" else _LISTED)
        if settings.network == "host":
            return _ANYWHERE
        listed = [pattern for pattern in allowed_patterns(settings.allow_hosts) if pattern.matches(target)]
        if target.host == LOCALHOST:
            if HostPattern(LOCALHOST, target.port) not in listed:
                self._refuse(
                    target, f'this machine\'s own ports are closed unless allow_hosts has "{target}"'
                )
            return _ANYWHERE
        if any(pattern.host != "*" for pattern in listed):
            return _LISTED
        registry = await self._registries.find(target)
        if registry and registry.configured:
            return _LISTED
        return _PUBLIC if listed or registry or is_default(target) else None

    def _usable(self, target: Endpoint, addresses: list[Address], zones: frozenset[Zone]) -> list[Address]:
        settings = self._settings()
        reasons: dict[Address, str] = {}
        for address in addresses:
            zone = zone_of(address)
            host = LOCALHOST if zone is Zone.LOOPBACK else str(address)
            if reason := denial(settings, Endpoint(host, target.port)):
                reasons[address] = reason
            elif zone not in zones:
                fix = "; add the host to allow_hosts to reach it" if zone is Zone.PRIVATE else ""
                reasons[address] = f"{address} is {zone.value}{fix}"
        usable = [address for address in addresses if address not in reasons]
        if reasons and not usable:
            self._refuse(target, reasons[addresses[0]])
        return usable

    def _refuse(self, what: Endpoint | str, reason: str) -> NoReturn:
        text = f"{what} refused: {reason}."
        if text not in self._refusals and len(self._refusals) < 2 * MOST_ASKS:
            self._refusals.add(text)
            self._refused(text)
        raise Refused(text)
