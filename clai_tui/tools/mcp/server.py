"""One configured server: connected on first use, shared, and connected again when that has ended."""

import logging
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal

import anyio

from clai_tui.config.masking import Masker
from clai_tui.config.models.mcp import McpServer
from clai_tui.protocol.errors import NotFound, UsageError
from clai_tui.protocol.mcp import McpResult, McpToolInfo
from clai_tui.sandbox.program import start_program
from clai_tui.sandbox.sandbox import Sandbox
from clai_tui.tools.mcp.catalog import Catalog
from clai_tui.tools.mcp.errand import Errand, ServerDown, SessionLost
from clai_tui.tools.mcp.launch import filled, program_of
from clai_tui.tools.mcp.log import ServerLog
from clai_tui.tools.mcp.login import Logins, NeedsLogin, login_needed
from clai_tui.tools.mcp.masking import masked

if TYPE_CHECKING:
    from clai_tui.tools.mcp.connection import Connection

_START_SECONDS = 120
"""The first start of an npx or uvx server downloads it."""


@dataclass(frozen=True)
class Surroundings:
    settings: Callable[[str], McpServer]
    """Raises `UsageError` for a server that is gone or switched off."""
    lookup: Callable[[str], str | None]
    masker: Callable[[], Masker]
    logins: Logins
    sandbox: Sandbox
    agents_write: Callable[[str], list[str]]
    """Where agents can write, other than through this server."""
    spawn: Callable[[Callable[[], Coroutine[Any, Any, None]]], Awaitable[None]]


class _Attempt:
    def __init__(self, settings: McpServer) -> None:
        self.settings = settings
        self.connection: Connection | None = None
        self.began = anyio.current_time()
        self.opened = False
        self.settled = anyio.Event()
        self.scope = anyio.CancelScope()

    @property
    def is_open(self) -> bool:
        return self.opened and self.connection is not None and not self.connection.retired


class Server:
    def __init__(self, name: str, around: Surroundings) -> None:
        self.name = name
        self.log = ServerLog(around.masker)
        self.catalog: Catalog | None = None
        """As last listed. It outlasts an idle stop, so a run that calls no tool starts no process."""
        self.failure = ""
        self.needs_login = False
        self._around = around
        self._attempt: _Attempt | None = None
        self._filled: tuple[McpServer, Masker, McpServer] | None = None
        self._listing = anyio.Lock()

    @property
    def state(self) -> Literal["idle", "connected", "needs_login", "failed"]:
        if self._open:
            return "connected"
        return "needs_login" if self.needs_login else "failed" if self.failure else "idle"

    @property
    def _open(self) -> Connection | None:
        return self._attempt.connection if self._attempt and self._attempt.is_open else None

    @property
    def starting_for(self) -> float:
        """In seconds."""
        attempt = self._attempt
        return anyio.current_time() - attempt.began if attempt and not attempt.settled.is_set() else 0

    def reset(self) -> None:
        """Calls under way finish on the old connection."""
        if attempt := self._attempt:
            if attempt.opened and attempt.connection:
                attempt.connection.retire()
            else:
                attempt.scope.cancel()
        self._attempt, self.catalog, self.failure, self.needs_login = None, None, "", False

    def review_settings(self) -> None:
        with suppress(ServerDown):  # the next use says why
            self._settings()

    async def known_catalog(self) -> Catalog:
        """Without connecting, unless the last connection ended badly."""
        self._settings()
        return self.catalog if self.catalog and self.state == "idle" else await self.current_catalog()

    async def current_catalog(self) -> Catalog:
        async def listed(connection: Connection) -> Catalog:
            async with self._listing:
                if connection.tools_changed or self.catalog is None:
                    self.catalog = masked(await connection.catalog(), self._around.masker())
                return self.catalog

        self._settings()
        if self.catalog and self._open and not (self._open.tools_changed or self._listing.locked()):
            return self.catalog
        return await self.send(listed)

    async def tool(self, name: str) -> McpToolInfo:
        """By its alias or its real `SERVER__TOOL`."""
        tools, real = (await self.current_catalog()).tools, name.removeprefix(f"{self.name}__")
        if found := next((tool for tool in tools if name == tool.name or real == tool.tool), None):
            return found
        known = ", ".join(tool.name for tool in tools[:50]) or "none"
        raise NotFound(f'{self.name} has no tool "{name}". Its tools: {known}.')

    async def call(self, tool: str, arguments: dict[str, Any], errand: Errand) -> McpResult:
        writer = None if self.catalog and tool in self.catalog.read_only else errand.caller

        async def call(connection: Connection) -> McpResult:
            if not (writer and connection.program):
                return await connection.call(tool, arguments, errand)
            async with connection.program.working_for(writer.agent, partial(writer.notice, denial=True)):
                return await connection.call(tool, arguments, errand)

        running = self._open
        if writer and running and running.program and await running.program.is_outdated():
            self.log.note("Starting again, to guard a repository or a workspace that is new or has changed.")
            running.retire()
        return await self.send(call)

    async def send[T](self, request: Callable[[Connection], Awaitable[T]]) -> T:
        """Sent again only if it cannot have run. Raises `ServerDown`, `ServerError` or `NeedsLogin`."""
        for _ in range(2):
            try:
                return await request(await self._connection())
            except SessionLost:
                continue
            except Exception as error:
                if login_needed(error):
                    self.needs_login = True
                    raise NeedsLogin(self.name) from error
                raise
        raise self._down(self.failure or "it does not keep a session")

    def _settings(self) -> McpServer:
        try:
            written, masker = self._around.settings(self.name), self._around.masker()
            # The masker is made anew whenever a secret changes.
            if not self._filled or self._filled[:2] != (written, masker):
                self._filled = written, masker, filled(written, self._around.lookup)
            settings = self._filled[2]
        except UsageError as error:
            self.reset()
            self.failure = str(error).rstrip(".")
            raise self._down(self.failure) from error
        if self._attempt and self._attempt.settings != settings:
            self.reset()
        return settings

    async def _connection(self) -> Connection:
        settings, attempt = self._settings(), self._attempt
        if attempt is None or (attempt.settled.is_set() and not attempt.is_open):
            self._attempt = attempt = new = _Attempt(settings)
            try:
                await self._around.spawn(lambda: self._hold(new))
            except BaseException:  # not shielded: once the runtime is stopping, the wait would never end
                if self._attempt is new:
                    self._attempt = None
                new.settled.set()
                raise
        if not attempt.settled.is_set():
            await attempt.settled.wait()
        if attempt is not self._attempt:
            raise SessionLost
        if attempt.opened and attempt.connection:
            return attempt.connection
        raise NeedsLogin(self.name) if self.needs_login else self._down(self.failure)

    async def _hold(self, attempt: _Attempt) -> None:
        def ready() -> None:
            attempt.scope.deadline, attempt.opened = float("inf"), True
            self.failure, self.needs_login = "", False
            self.log.note("Connected.")
            attempt.settled.set()

        around, settings, cause, login = self._around, attempt.settings, "", False
        attempt.scope.deadline = attempt.began + _START_SECONDS
        self.log.last_words = b""
        try:
            with attempt.scope:
                module = await anyio.to_thread.run_sync(import_module, "clai_tui.tools.mcp.connection")
                attempt.connection = connection = module.Connection(self.name, settings, self.log)
                if settings.command:
                    self.log.note("Starting." if settings.sandbox else "Starting WITHOUT A SANDBOX.")
                    program, written = program_of(self.name, settings), around.agents_write(self.name)
                    running = start_program(around.sandbox, program, written, self.log.hear, self.log.note)
                    await connection.hold(running, None, ready)
                else:
                    await connection.hold(
                        None, await around.logins.auth(self.name, around.settings(self.name)), ready
                    )
            cause = "" if attempt.opened else f"it did not start in {_START_SECONDS} seconds"
        except Exception as error:
            logging.getLogger(__name__).debug("The MCP server %s failed", self.name, exc_info=error)
            login = login_needed(error)
            cause = attempt.connection.explain(error) if attempt.connection else str(error)
        finally:
            if attempt.connection:
                cause = attempt.connection.lost or cause
                attempt.connection.abandon(cause or "the connection was closed")
            if attempt is self._attempt and cause:
                self.failure, self.needs_login = around.masker().mask(cause), login
            self.log.note(f"Failed: {cause}" if cause and attempt is self._attempt else "Stopped.")
            attempt.settled.set()

    def _down(self, cause: str) -> ServerDown:
        return ServerDown(f"The MCP server {self.name} is unavailable: {cause.rstrip('.')}.")
