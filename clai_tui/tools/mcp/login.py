"""OAuth for remote MCP servers. The SDK runs the flows and locks each refresh. Nothing waits for a person."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import TYPE_CHECKING

import anyio

from clai_tui.config.models.mcp import McpServer
from clai_tui.config.secrets import Secrets
from clai_tui.config.variables import REFERENCE
from clai_tui.protocol.errors import ClaiError, UsageError
from clai_tui.tools.mcp.launch import filled

if TYPE_CHECKING:
    from mcp.client.oauth import UserAuth

    from clai_tui.tools.mcp.login_accounts import Accounts


class NeedsLogin(Exception):
    def __init__(self, server: str) -> None:
        super().__init__(f"{server} needs login: clai mcp login {server}")
        self.server = server


def login_needed(error: BaseException) -> bool:
    """Whether connecting, or a request on an open connection, failed for want of a login."""
    if isinstance(error, BaseExceptionGroup):
        return any(map(login_needed, error.exceptions))
    required = getattr(sys.modules.get("mcp.client.oauth"), "AuthorizationRequiredError", NeedsLogin)
    return isinstance(error, (NeedsLogin, required)) or bool(
        error.__cause__ and login_needed(error.__cause__)
    )


def takes_login(settings: McpServer) -> bool:
    return bool(settings.url) and "authorization" not in map(str.lower, settings.headers)


class Logins:
    def __init__(self, secrets: Secrets) -> None:
        self._secrets = secrets
        self._accounts: Accounts | None = None

    async def auth(self, name: str, settings: McpServer) -> UserAuth | None:
        """Before the first login it sends no token. Check what its requests raise with `login_needed`."""
        if not takes_login(settings):
            return None
        auth = await self._account(name, settings)
        if (await auth.status()).state == "expired":
            raise NeedsLogin(name)
        return auth

    async def issuer(self, name: str, settings: McpServer) -> str:
        auth = await self._account(name, settings)
        with _explained(name):
            return (await auth.discover()).authorization_server.issuer

    async def start(self, name: str, settings: McpServer) -> str | None:
        """The address that a person must open, or None if the login needed nobody and is done."""
        auth = await self._account(name, settings)
        with _explained(name):
            if settings.oauth.grant == "client_credentials":
                await auth.refresh()
                return None
            return (await auth.start_authorization((await self._loaded()).challenge(auth))).url

    async def finish(self, name: str, settings: McpServer, redirect: str) -> None:
        auth = await self._account(name, settings)
        address = "".join(redirect.split()).strip("\"'<>")  # terminals wrap a long address
        if "state=" not in address or "code_challenge=" in address:
            raise UsageError(
                "Paste the whole address that the browser ends up at, with its `code=` and `state=`."
            )
        with _explained(name):
            done = await auth.finish_authorization(address if "://" in address else f"http://{address}")
        if done.repeated:
            raise ClaiError(f"That address was used already. To start again: clai mcp login {name}")
        (await self._loaded()).challenges.pop(name, None)

    async def forget(self, name: str, settings: McpServer) -> bool:
        """Delete the tokens, and return whether their issuer revoked them too."""
        if not self._secrets.logins():
            return False
        try:
            return takes_login(settings) and await (await self._account(name, settings)).delete_tokens()
        except UsageError:
            return False
        finally:
            await (await self._loaded()).forget(name)

    async def _account(self, name: str, settings: McpServer) -> UserAuth:
        url, secret = filled(settings, self._lookup).url or "", None
        reference = REFERENCE.fullmatch(settings.oauth.client_secret or "")
        if reference and not (secret := self._lookup(reference[1])):
            raise UsageError(f"{reference[1]} is not set (`clai secret set {reference[1]}`)")
        try:
            return (await self._loaded()).auth(name, url, settings.oauth, secret)
        except ValueError as error:
            raise UsageError(f"[mcp.{name}.oauth]: {error}") from error

    async def _loaded(self) -> Accounts:
        if self._accounts is None:
            module = await anyio.to_thread.run_sync(import_module, "clai_tui.tools.mcp.login_accounts")
            self._accounts = self._accounts or module.Accounts(self._secrets)
        return self._accounts

    def _lookup(self, name: str) -> str | None:
        return self._secrets.get(name) or os.environ.get(name)


@contextmanager
def _explained(name: str) -> Iterator[None]:
    from mcp.client.oauth import OAuthError, PreRegistrationRequiredError

    try:
        yield
    except PreRegistrationRequiredError as error:
        raise UsageError(
            f"{error.issuer} does not let clients register themselves. Register one there, with the redirect "
            f"{error.redirect_uri}, and put its client_id under [mcp.{name}.oauth] in config.toml."
        ) from error
    except OAuthError as error:
        cause = {
            "unknown_state": "its state is not that of a login in progress here",
            "insecure_server_url": "tokens are sent only over HTTPS, or to this machine",
            "resource_mismatch": "the server asks for a token that is meant for another address",
            "pkce_not_advertised": "its authorization server does not support PKCE",
        }.get(error.reason, str(error))
        detail = f" ({error.description[:300]})" if error.description else ""
        raise ClaiError(f"Cannot log in to {name}: {cause}{detail}.") from error
