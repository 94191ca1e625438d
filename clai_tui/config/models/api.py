"""`[api]` in config.toml."""

import re
from ipaddress import ip_address
from typing import Annotated

from msgspec import Meta

from clai_tui.config.models.values import BadValue, Settings

LOOPBACK = "127.0.0.1"
DEFAULT_PORT = 7411
_HOST = r"([a-z0-9_.-]+|\[[0-9a-f:.]+\])"


class ApiSettings(Settings, frozen=True):
    listen: str | int | None = None
    """A port on loopback, or `ADDRESS:PORT`. Unset, there is no TCP listener."""
    hosts: tuple[str, ...] = ()
    """Names by which clients reach it, such as a reverse proxy's."""
    origins: tuple[str, ...] = ()
    """Web pages that may call it."""
    requests_per_minute: Annotated[int, Meta(ge=1, le=1_000_000)] = 1200
    """For each token."""

    def __post_init__(self) -> None:
        if self.listen is not None:
            _split_address(str(self.listen))
        for host in self.hosts:
            if not re.fullmatch(_HOST, host.lower()):
                raise BadValue("hosts", f'"{host}" is not a host name; write it like "clai.example.com"')
        for origin in self.origins:
            if not re.fullmatch(rf"[a-z][a-z0-9+.-]*://{_HOST}(:[0-9]+)?", origin.lower()):
                example = "https://dash.example.com"
                raise BadValue("origins", f'"{origin}" is not an origin; write it like "{example}"')

    @property
    def address(self) -> tuple[str, int] | None:
        return None if self.listen is None else _split_address(str(self.listen))


def _split_address(text: str) -> tuple[str, int]:
    host, _, port = text.strip().rpartition(":")
    try:
        if not re.fullmatch(r"[0-9]{1,5}", port) or int(port) > 65535:
            raise ValueError
        address = ip_address(LOOPBACK if host in ("", "localhost") else host.strip("[]"))
        if address.version == 6 and not host.startswith("["):
            raise ValueError
    except ValueError:
        examples = f'{DEFAULT_PORT}, "{LOOPBACK}:{DEFAULT_PORT}" or "[::1]:{DEFAULT_PORT}"'
        raise BadValue("listen", f'"{text}" is no port or IP address and port; write {examples}') from None
    return str(address), int(port)
