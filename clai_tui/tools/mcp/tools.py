"""Servers' tools, resources and prompts, as the gate sees them."""

import json
import re
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Annotated, Any, Protocol

import msgspec
from msgspec import Meta, field

from clai_tui.config.agents import Agent
from clai_tui.protocol.errors import ClaiError
from clai_tui.protocol.inbox import Need
from clai_tui.protocol.mcp import McpResult, McpToolInfo
from clai_tui.sandbox.sandbox import Sandbox
from clai_tui.tools.base import Arguments, Caller, Output, Tool, ToolError
from clai_tui.tools.mcp import permission
from clai_tui.tools.mcp.catalog import server_of
from clai_tui.tools.mcp.errand import Errand, ServerDown
from clai_tui.tools.mcp.login import NeedsLogin
from clai_tui.tools.mcp.server import Server
from clai_tui.tools.shell_output import ShellOutput

_LONGEST_RESULT = 40_000
_MOST_FOUND = 8


class Servers(Protocol):
    sandbox: Sandbox

    def server(self, name: str) -> Server: ...

    def missed(self, error: Exception, workspace: str) -> str:
        """Take note that a run goes without a server, and say so in words."""

    async def usable_tools(self, agent: Agent, notice: Callable[[str], None]) -> list[McpToolInfo]: ...


class _ServerTool[A: Arguments](Tool[A]):
    def __init__(self, servers: Servers) -> None:
        self._servers = servers

    def offered_to(self, agent: Agent) -> bool:
        return bool(agent.settings.mcp)

    def _attached(self, name: str | None, caller: Caller) -> Server:
        if name is None or name not in caller.agent.settings.mcp:
            raise ToolError(f"Your MCP servers are: {', '.join(dict.fromkeys(caller.agent.settings.mcp))}.")
        return self._servers.server(name)

    @contextmanager
    def _explained(self, caller: Caller) -> Iterator[None]:
        try:
            yield
        except (ServerDown, NeedsLogin) as error:
            caller.notice(text := self._servers.missed(error, caller.agent.workspace))
            raise ToolError(text) from error
        except ClaiError as error:
            raise ToolError(str(error)[:_LONGEST_RESULT]) from error

    async def _output(self, caller: Caller, answer: Awaitable[McpResult]) -> Output:
        with self._explained(caller):
            result = await answer
        text, agent, sandbox = result.text, caller.agent, self._servers.sandbox
        if len(text) > _LONGEST_RESULT:
            tmp = sandbox.paths.scratch(agent.workspace) / "tmp"
            with ShellOutput(caller, _LONGEST_RESULT, tmp, live=False) as output:
                output.hear(text.encode())
                text = await output.finish(partial(sandbox.tmp_seen_by, agent))
        return Output(text, result.is_error, images=result.images)


class NamedCall(Arguments, frozen=True):
    tool: Annotated[str, Meta(description="Its name, as mcp_search gave it.")]
    arguments: dict[str, Any] = field(default_factory=dict)


class CallByName(_ServerTool[NamedCall]):
    name = "mcp_call"
    description = "Call a tool that mcp_search found."
    arguments = NamedCall

    async def review(self, arguments: NamedCall, caller: Caller) -> Need | None:
        server, tool = await self._find(arguments, caller)
        settings = caller.agent.settings
        return permission.review(settings, server.name, tool.tool, arguments.arguments, tool.destructive)

    async def execute(self, arguments: NamedCall, caller: Caller) -> Output:
        server, tool = await self._find(arguments, caller)
        return await self._output(caller, server.call(tool.tool, arguments.arguments, Errand(caller)))

    async def _find(self, call: NamedCall, caller: Caller) -> tuple[Server, McpToolInfo]:
        server = self._attached(server_of(call.tool, caller.agent.settings.mcp), caller)
        with self._explained(caller):
            return server, await server.tool(call.tool)


class DirectCall(CallByName):
    """A server's tool under its own name. Its server checks the arguments."""

    def __init__(self, servers: Servers, name: str) -> None:
        super().__init__(servers)
        self.name = name

    def offered_to(self, agent: Agent) -> bool:
        return server_of(self.name, agent.settings.mcp) is not None

    def parse(self, given: dict[str, Any]) -> NamedCall:
        return NamedCall(self.name, given)


class Query(Arguments, frozen=True):
    query: Annotated[
        str, Meta(description="A few words for what the tool does, or its name.", max_length=500)
    ]


class Search(_ServerTool[Query]):
    name = "mcp_search"
    description = "Find tools of your MCP servers, with their arguments. Call one with mcp_call."
    arguments = Query
    resumable = True

    async def execute(self, arguments: Query, caller: Caller) -> Output:
        tools = await self._servers.usable_tools(caller.agent, caller.notice)
        texts = [(tool, _words(tool.name), _words(tool.description)) for tool in tools]
        scores = dict.fromkeys((tool.name for tool in tools), 0.0)
        for word in _words(arguments.query):
            hits = {t.name: 2 * (word in name) + (word in text) for t, name, text in texts}
            rarity = 1 / max(1, sum(map(bool, hits.values())))
            for name, hit in hits.items():
                scores[name] += hit * rarity
        best = sorted((t for t in tools if scores[t.name]), key=lambda t: -scores[t.name])[:_MOST_FOUND]
        lines = [
            json.dumps({"tool": t.name, "description": t.description, "arguments": t.parameters})
            for t in best
        ]
        text = "\n".join(lines) or f"Nothing matches. The tools: {', '.join(scores)}."
        return await self._output(caller, _ready(text))


class ResourceQuery(Arguments, frozen=True):
    server: str
    uri: Annotated[str, Meta(description="Leave it out to list them.")] = ""


class Resources(_ServerTool[ResourceQuery]):
    name = "mcp_resources"
    description = "List an MCP server's resources, or read one."
    arguments = ResourceQuery

    async def review(self, arguments: ResourceQuery, caller: Caller) -> Need | None:
        server = self._attached(arguments.server, caller)
        return permission.review(caller.agent.settings, server.name, "resources", {"uri": arguments.uri})

    async def execute(self, arguments: ResourceQuery, caller: Caller) -> Output:
        server, errand = self._attached(arguments.server, caller), Errand(caller)
        if arguments.uri:
            return await self._output(caller, server.send(lambda c: c.read(arguments.uri, errand)))
        return await self._output(caller, _as_lines(server.send(lambda c: c.resources(errand))))


class PromptQuery(Arguments, frozen=True):
    server: str
    name: Annotated[str, Meta(description="Leave it out to list them.")] = ""
    arguments: dict[str, str] = field(default_factory=dict)


class Prompts(_ServerTool[PromptQuery]):
    name = "mcp_prompts"
    description = "List an MCP server's prompts, or get one filled in."
    arguments = PromptQuery

    async def review(self, arguments: PromptQuery, caller: Caller) -> Need | None:
        server, shown = self._attached(arguments.server, caller), {arguments.name: arguments.arguments}
        return permission.review(caller.agent.settings, server.name, "prompts", shown)

    async def execute(self, arguments: PromptQuery, caller: Caller) -> Output:
        server, errand = self._attached(arguments.server, caller), Errand(caller)
        if name := arguments.name:
            return await self._output(
                caller, server.send(lambda c: c.prompt(name, arguments.arguments, errand))
            )
        return await self._output(caller, _as_lines(server.send(lambda c: c.prompts(errand))))


async def _ready(text: str) -> McpResult:
    return McpResult(text=text)


async def _as_lines(entries: Awaitable[list[Any]]) -> McpResult:
    return McpResult(text=msgspec.json.Encoder().encode_lines(await entries).decode() or "There are none.")


def _words(text: str) -> set[str]:
    return {word.lower().removesuffix("s") for word in re.findall(r"[A-Z]?[^\W_A-Z]+|[A-Z]+(?![a-z])", text)}
