"""`[mcp.NAME]` in config.toml."""

from typing import Literal

from clai_tui.config.models.mcp_login import OAuthSettings
from clai_tui.config.models.values import Settings


class McpServer(Settings, frozen=True):
    """In `env`, `headers`, `args` and `url`, `${NAME}` stands for a stored secret or a variable."""

    command: str | None = None
    args: tuple[str, ...] = ()
    env: dict[str, str] = {}
    url: str | None = None
    transport: Literal["http", "sse"] | None = None
    headers: dict[str, str] = {}
    oauth: OAuthSettings = OAuthSettings()
    read: tuple[str, ...] = ()
    write: tuple[str, ...] = ()
    network: Literal["off", "allowlist", "host"] = "host"
    sandbox: bool = True
    enabled: bool = True
