"""`[mcp.NAME.oauth]` in config.toml."""

from typing import Literal

from clai_tui.config.models.values import BadValue, Settings
from clai_tui.config.variables import REFERENCE


class OAuthSettings(Settings, frozen=True):
    """Most servers need none of this: clai registers itself with them."""

    client_id: str | None = None
    client_secret: str | None = None
    """`${NAME}`: a stored secret or a variable."""
    issuer: str | None = None
    """The only authorization server to trust. With a `client_id`, the first login fills it in."""
    scopes: tuple[str, ...] | None = None
    """Unset: those that the server suggests."""
    redirect_uri: str | None = None
    grant: Literal["authorization_code", "client_credentials"] = "authorization_code"

    def __post_init__(self) -> None:
        if self.client_secret and not REFERENCE.fullmatch(self.client_secret):
            raise BadValue("client_secret", 'store it with `clai secret set NAME`, and write "${NAME}" here')
        if self.grant == "client_credentials" and not (self.client_id and self.client_secret):
            raise BadValue("grant", "client_credentials needs client_id and client_secret")
        for key in ("client_secret", "redirect_uri"):
            if getattr(self, key) and not self.client_id:
                raise BadValue(key, f"{key} needs the client_id that it was registered for")
