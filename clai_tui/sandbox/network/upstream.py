"""The proxy that this machine itself must use, from HTTP_PROXY, HTTPS_PROXY, ALL_PROXY and NO_PROXY."""

from base64 import b64encode
from collections.abc import Mapping
from contextlib import suppress
from ipaddress import ip_network
from urllib.parse import unquote, urlsplit

from msgspec import Struct

from clai_tui.config.hosts import LOCALHOST, Endpoint, HostPattern, as_address


class Upstream(Struct, frozen=True):
    endpoint: Endpoint
    tls: bool
    headers: tuple[tuple[bytes, bytes], ...]


def upstream_for(target: Endpoint, scheme: str, environment: Mapping[str, str]) -> Upstream | None:
    """Raises ValueError for a proxy that cannot be used, since going around it would be wrong."""

    def variable(name: str) -> str:
        return environment.get(name, environment.get(name.upper(), "")).strip()

    url = variable(f"{scheme}_proxy") or variable("all_proxy")
    exceptions = variable("no_proxy").replace(",", " ").split()
    if not url or target.host == LOCALHOST or any(_excepts(entry, target) for entry in exceptions):
        return None
    try:
        parts = urlsplit(url if "://" in url else f"http://{url}")
        endpoint = Endpoint.parse(parts.netloc.rpartition("@")[2], {"http": 80, "https": 443}[parts.scheme])
    except KeyError, ValueError:
        # The URL is left out, as it may hold a password.
        raise ValueError("this machine's proxy variable is not an http:// or https:// URL") from None
    login = f"{unquote(parts.username or '')}:{unquote(parts.password or '')}".encode()
    headers = ((b"Proxy-Authorization", b"Basic " + b64encode(login)),) if parts.username else ()
    return Upstream(endpoint, parts.scheme == "https", headers)


def _excepts(entry: str, target: Endpoint) -> bool:
    with suppress(ValueError):
        if "/" in entry:
            address = as_address(target.host)
            return address is not None and address in ip_network(entry, strict=False)
        named = HostPattern.parse(entry.removeprefix("*.").removeprefix("."))
        return named.matches(target) or HostPattern(f"*.{named.host}", named.port).matches(target)
    return False
