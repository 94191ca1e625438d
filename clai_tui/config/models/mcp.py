"""`[mcp.NAME]` in config.toml."""

import os
from collections.abc import Callable
from typing import Literal

from clai_tui.config.masking import SHORTEST_SECRET
from clai_tui.config.models.mcp_login import OAuthSettings
from clai_tui.config.models.values import BadValue, Duration, Settings
from clai_tui.config.variables import REFERENCE, describes_machine

_ABOUT_THE_USER = ("USER", "LOGNAME", "SHELL", "TERM", "HOSTNAME", "UID", "DOCKER_HOST")


class McpServer(Settings, frozen=True):
    """In `command`, `args`, `env`, `url` and `headers`, `${NAME}` is a stored secret or a variable."""

    command: str | None = None
    """A local program that speaks stdio."""
    args: tuple[str, ...] = ()
    env: dict[str, str] = {}
    url: str | None = None
    """A remote server."""
    transport: Literal["http", "sse"] | None = None
    """Unset: by the URL."""
    headers: dict[str, str] = {}
    oauth: OAuthSettings = OAuthSettings()
    read: tuple[str, ...] = ()
    """More paths for a local server to read."""
    write: tuple[str, ...] = ()
    """And to change."""
    network: Literal["off", "allowlist", "host"] = "host"
    allow_hosts: tuple[str, ...] = ()
    sandbox: bool = True
    """False runs it with all your rights."""
    secrets_in_args: bool = False
    """True starts it although `args` hold a secret, which other users of the machine can then see."""
    enabled: bool = True
    timeout: Duration = Duration(300)
    """For one call."""
    idle_timeout: Duration = Duration(600)
    """An unused connection is closed, and its program stopped."""

    def __post_init__(self) -> None:
        if bool(self.command) == bool(self.url):
            raise BadValue("url" if self.url else "command", "a server needs either `command` or `url`")
        if self.url and not self.url.lower().startswith(("http://", "https://", "${")):
            raise BadValue("url", "url must start with http:// or https://")
        for key in ("args", "env") if self.url else ("headers", "transport"):
            if getattr(self, key):
                raise BadValue(key, f"`{key}` is only for a server with `{'command' if self.url else 'url'}`")
        for key in ("read", "write"):
            if not all(path.startswith(("/", "~", "${")) for path in getattr(self, key)):
                raise BadValue(key, f"a server has no workspace, so paths in `{key}` start with / or ~")
        if not self.sandbox and self.network != "host":
            raise BadValue("network", "only the sandbox can limit the network, and `sandbox` is false")
        for key in ("timeout", "idle_timeout"):
            if not getattr(self, key):
                raise BadValue(key, f"{key} must be longer than zero")

    @property
    def kind(self) -> Literal["stdio", "http", "sse"]:
        if not self.url:
            return "stdio"
        return self.transport or (
            "sse" if self.url.partition("?")[0].rstrip("/").endswith("/sse") else "http"
        )

    @property
    def references(self) -> list[str]:
        texts = (self.command, self.url, self.oauth.client_secret, *self.args)
        texts += (*self.env.values(), *self.headers.values(), *self.read, *self.write)
        return [name for text in texts for name in REFERENCE.findall(text or "")]

    def exposed(self, stored: Callable[[str], str | None]) -> list[str]:
        """The secrets in `args`: stored ones, and variables that are masked like them."""

        def is_secret(name: str) -> bool:
            value = os.environ.get(name, "")
            return bool(stored(name)) or (len(value) >= SHORTEST_SECRET and not is_public(name, value))

        return list(filter(is_secret, dict.fromkeys(REFERENCE.findall(" ".join(self.args)))))


def exposure(secrets: list[str]) -> str:
    return (
        f"every user of this machine could see {', '.join(secrets)} in its arguments. Pass that in `env`, or "
        "set `secrets_in_args = true` for the server in config.toml"
    )


def is_public(variable: str, value: str) -> bool:
    """`${HOME}` and the like say where things are. A proxy's address may hold a password, though."""
    if describes_machine(variable) or variable in _ABOUT_THE_USER:
        return not ("://" in value and "@" in value)
    return value.startswith("/") and os.path.exists(value)
