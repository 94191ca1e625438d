"""Logging in to MCP servers, and the inbox requests that say when one is due."""

from contextlib import suppress

from clai_tui.config.mcp_servers import server_named
from clai_tui.config.models.mcp import McpServer
from clai_tui.protocol.commands import Change, SettingsFile
from clai_tui.protocol.errors import UsageError
from clai_tui.protocol.inbox import Need, Request
from clai_tui.runtime.journal import DiskFull
from clai_tui.runtime.mcp import Mcp
from clai_tui.runtime.services import Services
from clai_tui.tools.mcp.login import takes_login


class McpLogins:
    def __init__(self, services: Services, mcp: Mcp) -> None:
        self._config = services.config
        self._inbox = services.inbox
        self._mcp = mcp
        mcp.on_needs_login = self._ask
        self._inbox.is_moot["login"] = self._no_longer_used

    async def start(self, name: str) -> str | None:
        settings = self._settings(name)
        if settings.oauth.client_id and not settings.oauth.issuer:
            # From now on the client's secret goes to this issuer, whichever the server names later.
            issuer = await self._mcp.logins.issuer(name, settings)
            self._config.edit(SettingsFile("config"), [Change(("mcp", name, "oauth", "issuer"), issuer)])
        address = await self._mcp.logins.start(name, self._settings(name))
        if address is None:
            await self._logged_in(name)
        return address

    async def finish(self, name: str, redirect: str) -> None:
        await self._mcp.logins.finish(name, self._settings(name), redirect)
        await self._logged_in(name)

    async def log_out(self, name: str) -> bool:
        revoked = await self._mcp.logins.forget(name, server_named(self._config, name))
        await self._mcp.reconnect(name)
        return revoked

    async def _logged_in(self, name: str) -> None:
        await self._mcp.reconnect(name)
        for request in self._inbox.pending():
            if request.kind == "login" and request.entries == (name,):
                self._inbox.settle(request, "logged in")

    def _ask(self, server: str, workspace: str) -> None:
        need = Need(
            kind="login",
            summary=f"{server} needs login",
            detail=f"Runs go on without its tools until you log in: clai mcp login {server}",
            entries=(server,),
        )
        with suppress(DiskFull):  # the next run asks again
            self._inbox.post(workspace, need)

    def _no_longer_used(self, request: Request) -> bool:
        [name], workspace = request.entries, self._config.known.get(request.workspace)
        settings = self._config.home().mcp.get(name)
        attached = workspace and any(name in agent.mcp for agent in workspace.team.values())
        return not (attached and settings and settings.enabled and takes_login(settings))

    def _settings(self, name: str) -> McpServer:
        settings = server_named(self._config, name)
        if not settings.url:
            raise UsageError(f"{name} is a local program, which takes its keys from `env` and has no login.")
        if not takes_login(settings):
            raise UsageError(f"{name} has an Authorization header. Remove it to log in instead.")
        if not self._config.home().enabled:
            raise UsageError("Nothing is contacted while config.toml has `enabled = false`.")
        return settings
