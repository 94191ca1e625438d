"""Host names in one normal form, and the entries of `allow_hosts` and `deny_hosts`."""

import re
from functools import cache, lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import TYPE_CHECKING

from msgspec import Struct

if TYPE_CHECKING:
    from publicsuffixlist import PublicSuffixList

Address = IPv4Address | IPv6Address

LOCALHOST = "localhost"
WEB_PORTS = (80, 443)
_LONGEST_NAME = 253
_AUTHORITY = re.compile(r"(?:\[(?P<ipv6>[^\]]*:[^\]]*)\]|(?P<name>[^:]+))(?::(?P<port>[0-9]{1,5}))?")
_NAME = re.compile(r"([a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}")
# Resolvers read such names as addresses: 2130706433, 0x7f.1 and 127.1 are all loopback.
_ENDS_IN_NUMBER = re.compile(r"(^|\.)([0-9]+|0x[0-9a-f]*)$")


class BadHost(ValueError):
    def __init__(self, text: str) -> None:
        super().__init__(
            f'{text[:300]!a} is not a host; write it like "example.com", "*.example.com" or "example.com:22"'
        )


def as_address(host: str) -> Address | None:
    try:
        address = ip_address(host)
    except ValueError:
        return None
    return (address.ipv4_mapped or address) if isinstance(address, IPv6Address) else address


def normal_host(text: str) -> str:
    """Lower-case ASCII with no final dot, or an address in its shortest form."""
    if len(text) > _LONGEST_NAME + 1 or "%" in text:
        raise BadHost(text)
    if address := as_address(text):
        return LOCALHOST if str(address) in ("127.0.0.1", "::1") else str(address)
    name = text.lower()
    if not text.isascii():
        import idna

        try:
            name = idna.encode(text, uts46=True).decode()
        except UnicodeError as error:
            raise BadHost(text) from error
    name = name.removesuffix(".")
    if not _NAME.fullmatch(name) or _ENDS_IN_NUMBER.search(name):
        raise BadHost(text)
    return name


def _split(text: str) -> tuple[str, int | None]:
    if as_address(text):
        return text, None
    if not (parts := _AUTHORITY.fullmatch(text)):
        raise BadHost(text)
    port = int(parts["port"]) if parts["port"] else None
    if port is not None and not 0 < port < 65536:
        raise BadHost(text)
    return parts["ipv6"] or parts["name"], port


def _join(host: str, port: int | None) -> str:
    return (f"[{host}]" if ":" in host else host) + (f":{port}" if port else "")


class Endpoint(Struct, frozen=True):
    host: str
    port: int

    @classmethod
    def parse(cls, authority: str, default_port: int | None = None) -> Endpoint:
        host, port = _split(authority)
        if not (port := port or default_port):
            raise BadHost(authority)
        return cls(normal_host(host), port)

    def __str__(self) -> str:
        return _join(self.host, self.port)


class HostPattern(Struct, frozen=True):
    host: str
    """A host, `*.domain` for every name under a domain, or `*`."""
    port: int | None = None

    @staticmethod
    @lru_cache(maxsize=4096)
    def parse(text: str) -> HostPattern:
        host, port = _split(text)
        if host == "*":
            return HostPattern(host, port)
        try:
            name = normal_host(host.removeprefix("*."))
        except BadHost:
            raise BadHost(text) from None
        return HostPattern(f"*.{name}" if host.startswith("*.") else name, port)

    @classmethod
    def narrowest_for(cls, endpoint: Endpoint) -> HostPattern:
        """What to ask a person for: a web host by its name, any other service with its port."""
        is_web = endpoint.port in WEB_PORTS and endpoint.host != LOCALHOST
        return cls(endpoint.host, None if is_web else endpoint.port)

    def matches(self, endpoint: Endpoint) -> bool:
        if self.port not in (None, endpoint.port):
            return False
        if self.host.startswith("*"):
            return endpoint.host.endswith(self.host[1:])
        return endpoint.host == self.host

    def parent(self) -> HostPattern | None:
        """Its neighbours under one owner. None where the parent is a public suffix, such as `co.uk`."""
        domain = self.host.partition(".")[2]
        if not domain or self.host.startswith("*") or as_address(self.host):
            return None
        suffixes = _public_suffixes()
        one_owner = suffixes.is_private(domain) and suffixes.is_private(self.host)
        return HostPattern(f"*.{domain}", self.port) if one_owner else None

    def __str__(self) -> str:
        return _join(self.host, self.port)


def is_host_pattern(text: str) -> bool:
    try:
        HostPattern.parse(text)
    except BadHost:
        return False
    return True


@cache
def _public_suffixes() -> PublicSuffixList:
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList()
