"""`[mcp.NAME.oauth]` in config.toml."""

from clai_tui.config.models.values import Settings


class OAuthSettings(Settings, frozen=True):
    client_id: str | None = None
