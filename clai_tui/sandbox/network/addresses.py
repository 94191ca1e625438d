"""How close to this machine an address is."""

from enum import Enum
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from clai_tui.config.hosts import Address

# Clouds that hand out credentials on an address that is not link-local: Alibaba, Azure, AWS, Google, Oracle.
_METADATA = frozenset(
    map(ip_address, ("100.100.100.200", "168.63.129.16", "fd00:ec2::254", "fd20:ce::254", "192.0.0.192"))
)
_NAT64 = ip_network("64:ff9b::/96")
# Set aside for examples, so no private network is numbered in them; transparent proxies answer there.
_EXAMPLES = tuple(map(ip_network, ("192.0.2.0/24", "198.51.100.0/24", "203.0.113.0/24")))
_THIS_NETWORK = ip_network("0.0.0.0/8")


class Zone(Enum):
    PUBLIC = "a public address"
    PRIVATE = "a private address"
    LOOPBACK = "this machine's loopback"
    FORBIDDEN = "a link-local, metadata or reserved address"


def zone_of(address: Address) -> Zone:
    if isinstance(address, IPv6Address):
        if address in _NAT64:
            return zone_of(IPv4Address(address.packed[-4:]))
        if inner := address.ipv4_mapped or address.sixtofour:
            return zone_of(inner)
        if address.is_site_local:
            return Zone.PRIVATE
    if address.is_loopback:
        return Zone.LOOPBACK
    if address.is_link_local or address.is_multicast or address.is_reserved or address.is_unspecified:
        return Zone.FORBIDDEN
    if address in _METADATA or address in _THIS_NETWORK:
        return Zone.FORBIDDEN
    is_public = address.is_global or any(address in network for network in _EXAMPLES)
    return Zone.PUBLIC if is_public else Zone.PRIVATE
