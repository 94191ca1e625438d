"""One live connection to a server. One task holds it open, and any number of others send through it."""

import math
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, suppress
from contextvars import ContextVar
from typing import Any

import anyio
import httpx2
import mcp_types as types
from mcp import Client
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import ValidationError

from clai_tui.config.models.mcp import McpServer
from clai_tui.protocol.inbox import Need, Request
from clai_tui.protocol.mcp import McpPromptInfo, McpResourceInfo, McpResult
from clai_tui.protocol.version import VERSION
from clai_tui.sandbox.program import RunningProgram
from clai_tui.tools.mcp import content, listing, transports
from clai_tui.tools.mcp.catalog import Catalog
from clai_tui.tools.mcp.elicitation import fill_in
from clai_tui.tools.mcp.errand import Errand, ServerDown, ServerError, SessionLost
from clai_tui.tools.mcp.log import ServerLog
from clai_tui.tools.mcp.login import login_needed

_MAY_HAVE_RUN = "It may have had effects: check them before you repeat it."
_CLOSE_SECONDS = 2
_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 30.0
_SENDER: ContextVar[Errand | None] = ContextVar("sender", default=None)


class _NobodyToAsk(Exception):
    pass


class Connection:
    def __init__(self, name: str, settings: McpServer, log: ServerLog) -> None:
        self.settings = settings
        self.program: RunningProgram | None = None
        self.lost: str | None = None
        """Why it takes no more requests, unless we retired it."""
        self.retired = False
        self.tools_changed = True
        self._name = name
        self._log = log
        self._client: Client
        self._errands: list[Errand] = []
        self._asking = 0
        self._status = 0
        self._idle = anyio.CancelScope()

    async def hold(
        self,
        program: AbstractAsyncContextManager[RunningProgram] | None,
        auth: httpx2.Auth | None,
        ready: Callable[[], None],
    ) -> None:
        """Until it is idle for long, or retired and no request is left."""
        async with AsyncExitStack() as stack:
            if program:
                self.program = await stack.enter_async_context(program)
                transport = transports.stdio(self.program, self._log, self._lose)
            else:
                transport = transports.remote(self.settings, auth, self._refused, self._lose)
            closing = stack.enter_context(anyio.CancelScope())
            self._client = Client(
                transport,
                mode="legacy" if self.settings.kind == "sse" else "auto",
                client_info=types.Implementation(name="clai", version=VERSION),
                message_handler=self._hear,
                elicitation_callback=self._elicit,
                middleware=[listing.keep_odd_schemas],
                validate_tool_results=False,  # a result that breaks its own schema is still worth reading
            )
            async with self._client, anyio.create_task_group() as tasks:
                tools = self._client.server_capabilities.tools
                if tools and tools.list_changed and self._client.protocol_version in MODERN_PROTOCOL_VERSIONS:
                    tasks.start_soon(self._listen, tried := anyio.Event())
                    await tried.wait()
                self._review_idle()
                with self._idle:
                    ready()
                    await anyio.sleep_forever()
                self.retired = True
                tasks.cancel_scope.cancel()
                closing.deadline = anyio.current_time() + _CLOSE_SECONDS

    def retire(self) -> None:
        self.retired = True
        self._review_idle()

    def abandon(self, cause: str) -> None:
        """Once `hold` has ended."""
        self.lost, self.retired = self.lost or cause, True
        for errand in self._errands:
            errand.scope.cancel()

    def explain(self, error: BaseException) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if self.lost:
            return self.lost
        if isinstance(error, httpx2.HTTPStatusError):
            return f"it answered HTTP {error.response.status_code}"
        cause = error.__cause__ if isinstance(error, MCPError) and error.__cause__ else error
        status = f" (HTTP {self._status})" if self._status else ""
        return (str(cause) or type(cause).__name__).rstrip(".")[:1000] + status

    async def catalog(self) -> Catalog:
        self.tools_changed = False
        try:
            return await self._send(Errand(), lambda: listing.catalog(self._name, self._client))
        except BaseException:
            self.tools_changed = True
            raise

    async def call(self, tool: str, arguments: dict[str, Any], errand: Errand) -> McpResult:
        async def progress(progress: float, total: float | None, message: str | None) -> None:
            if caller := errand.caller:
                share = f"{progress:g}/{total:g}" if total else f"{progress:g}"
                caller.stream(caller.masker.mask(f"{share} {message or ''}".strip())[:500] + "\n")

        result = await self._send(errand, lambda: self._client.call_tool(tool, arguments, None, progress))
        return content.of_call(result)

    async def resources(self, errand: Errand) -> list[McpResourceInfo]:
        return await self._send(errand, lambda: listing.resources(self._client))

    async def prompts(self, errand: Errand) -> list[McpPromptInfo]:
        return await self._send(errand, lambda: listing.prompts(self._client))

    async def read(self, uri: str, errand: Errand) -> McpResult:
        return content.of_blocks((await self._send(errand, lambda: self._client.read_resource(uri))).contents)

    async def prompt(self, name: str, arguments: dict[str, str], errand: Errand) -> McpResult:
        result = await self._send(errand, lambda: self._client.get_prompt(name, arguments))
        return content.of_blocks(message.content for message in result.messages)

    async def _send[T](self, errand: Errand, request: Callable[[], Awaitable[T]]) -> T:
        if self.retired:
            raise SessionLost
        errand.scope = anyio.CancelScope(deadline=self._deadline())
        self._errands.append(errand)
        self._review_idle()
        sender, self._status = _SENDER.set(errand), 0
        try:
            with errand.scope:
                return await request()
        except SessionNotFoundError as error:
            self.retired = True
            raise SessionLost from error
        except Exception as error:
            if login_needed(error):
                self.retired = True
                raise
            if isinstance(error, ConnectionClosedError):
                self._lose(self.explain(error))
                if isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout):
                    raise SessionLost from error
            else:
                # Some servers answer a session that they have forgotten with 400.
                self.retired |= self._status == httpx2.codes.BAD_REQUEST
                raise ServerError(f"{self._name}: {self._words(error)}") from error
        finally:
            _SENDER.reset(sender)
            self._errands.remove(errand)
            self._review_idle()
        if self.lost:
            raise ServerDown(
                f"The MCP server {self._name} stopped during the call: {self.lost}. {_MAY_HAVE_RUN}"
            )
        self.retired = True  # it may be stuck for good
        self._review_idle()
        raise ServerDown(
            f"The MCP server {self._name} did not answer in {self.settings.timeout}. {_MAY_HAVE_RUN}"
        )

    def _words(self, error: Exception) -> str:
        if isinstance(error, ValidationError):
            where = ".".join(map(str, error.errors()[0]["loc"][:2]))
            return f"its answer breaks the protocol at {where}. {_MAY_HAVE_RUN}"
        if not isinstance(error, MCPError):
            return self.explain(error)
        data = f" {error.error.data}" if error.error.data else ""
        return error.error.message + data + (f" (HTTP {self._status})" if self._status else "")

    def _deadline(self) -> float:
        return math.inf if self._asking else anyio.current_time() + self.settings.timeout

    def _review_idle(self) -> None:
        patience = math.inf if self._errands else 0 if self.retired else self.settings.idle_timeout
        self._idle.deadline = anyio.current_time() + patience

    def _lose(self, cause: str) -> None:
        if self._errands or not self.retired:
            self.lost = self.lost or cause
        self.retire()

    def _refused(self, status: int) -> None:
        self._status = status

    async def _hear(self, message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self.tools_changed = True
        elif isinstance(message, types.LoggingMessageNotification):
            self._log.note(f"{message.params.level}: {message.params.data}")

    async def _listen(self, tried: anyio.Event) -> None:
        """Newer servers tell of changes only when asked to, on a stream that may end at any time."""
        pause = _FIRST_PAUSE
        while True:
            with suppress(Exception), anyio.move_on_after(_CLOSE_SECONDS) as patience:
                async with self._client.listen(tools_list_changed=True) as changes:
                    patience.deadline, self.tools_changed = math.inf, True  # nothing missed is told again
                    tried.set()
                    async for _ in changes:
                        self.tools_changed = True
            tried.set()
            await anyio.sleep(pause := min(2 * pause, _LONGEST_PAUSE))

    async def _elicit(self, context: object, params: types.ElicitRequestParams) -> types.ElicitResult:
        if isinstance(params, types.ElicitRequestURLParams):
            message, schema = f"{params.message}\nOpen {params.url} and then answer yes.", {}
        else:
            message, schema = params.message, dict(params.requested_schema)
        try:
            async with self._clocks_stopped():
                action, values = await fill_in(self._name, message, schema, self._ask)
        except _NobodyToAsk:
            self._log.note(f"Declined a question, as no run is waiting for it: {message[:300]}")
            return types.ElicitResult(action="decline")
        return types.ElicitResult(action=action, content=values if schema and action == "accept" else None)

    async def _ask(self, need: Need) -> Request:
        """Older servers do not say which call a question belongs to: it passes on until it is answered."""
        sender = _SENDER.get()
        candidates = [sender] if sender and sender in self._errands else self._errands[::-1]
        for errand in candidates:
            waits = errand.caller and errand in self._errands
            if waits and (request := await errand.ask(need)).status != "withdrawn":
                return request
        raise _NobodyToAsk

    @asynccontextmanager
    async def _clocks_stopped(self) -> AsyncIterator[None]:
        """Waiting for a person is not the server's time."""

        def count(change: int) -> None:
            self._asking += change
            for errand in self._errands:
                errand.scope.deadline = self._deadline()

        count(1)
        try:
            yield
        finally:
            count(-1)
