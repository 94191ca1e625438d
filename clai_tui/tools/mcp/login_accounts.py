"""The SDK's OAuth client, on clai's secret store. Slow to import."""

import anyio
from mcp.client import oauth

from clai_tui.config.models.mcp_login import OAuthSettings
from clai_tui.config.secrets import Secrets

REDIRECT = "http://127.0.0.1:47654/{issuer_hash}/callback"
"""Nothing listens there: the person copies the address from the browser, which may be on another machine."""


class _Store:
    """Tokens go with the secrets. Logins in progress stay in memory."""

    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._passing = oauth.InMemoryOAuthStore()
        self._lock = anyio.Lock()

    async def get(self, key: oauth.StoreKey) -> str | None:
        if not key.kind.endswith("tokens"):
            return await self._passing.get(key)
        return self._secrets.logins().get(str(key))

    async def compare_and_set(
        self, key: oauth.StoreKey, expected: str | None, value: str | None, ttl: int | None
    ) -> bool:
        if not key.kind.endswith("tokens"):
            return await self._passing.compare_and_set(key, expected, value, ttl)
        async with self._lock:
            if await self.get(key) != expected:
                return False
            await self._secrets.keep_login(str(key), value)
            return True


class Accounts:
    """One account for each server's name and address, so that tokens never follow a changed address."""

    def __init__(self, secrets: Secrets) -> None:
        self.challenges: dict[str, oauth.Challenge] = {}
        """What each server last asked for, so that the next login requests those scopes."""
        self._secrets = secrets
        self._settings: dict[str, oauth.ServerSettings] = {}
        self._app = oauth.OAuthApp(
            "clai",
            store=_Store(secrets),
            redirect_uri=REDIRECT,
            authorization_handler=self._refuse_to_wait,
            server_settings=self._settings_of,
        )

    def auth(self, name: str, url: str, settings: OAuthSettings, secret: str | None) -> oauth.UserAuth:
        client = None
        if settings.client_id and settings.issuer:
            client = oauth.RegisteredClient(
                issuer=settings.issuer, client_id=settings.client_id, client_secret=secret
            )
        unattended = client and settings.grant == "client_credentials"
        self._settings[name] = oauth.ServerSettings(
            client=client,
            issuer=settings.issuer,
            scopes=(settings.scopes or ()) if unattended else settings.scopes,
            grant=oauth.client_credentials if unattended else None,
            redirect_uri=settings.redirect_uri if client else None,
            # Safe, because a registered client is tied to one issuer.
            allow_fixed_redirect_uri=bool(client and settings.redirect_uri),
        )
        return self._app.auth(url, user_id=name)

    def challenge(self, auth: oauth.UserAuth) -> oauth.Challenge | None:
        last = self.challenges.get(auth.user_id)
        return last if last and last.server_url == auth.server_url else None

    async def forget(self, name: str) -> None:
        self.challenges.pop(name, None)
        for key in self._secrets.logins():
            if key.startswith(oauth.StoreKey.user_prefix(name)):
                await self._secrets.keep_login(key, None)

    async def _settings_of(self, context: oauth.AuthContext) -> oauth.ServerSettings | None:
        return self._settings.get(context.user_id)

    async def _refuse_to_wait(self, auth: oauth.UserAuth, challenge: oauth.Challenge | None) -> None:
        if challenge:
            self.challenges[auth.user_id] = challenge
        raise oauth.AuthorizationRequiredError(f"{auth.user_id} needs login: clai mcp login {auth.user_id}")
