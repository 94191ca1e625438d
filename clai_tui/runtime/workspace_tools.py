"""A workspace's MCP tools for the operator's own CLI, under the rules of its main agent."""

from datetime import timedelta

import anyio

from clai_tui.config.agents import Agent
from clai_tui.protocol.errors import ClaiError, NotFound
from clai_tui.protocol.inbox import Need, Request
from clai_tui.protocol.mcp import McpResult, McpToolInfo
from clai_tui.protocol.runs import MAIN_AGENT
from clai_tui.protocol.workspace_tools import CallWorkspaceTool
from clai_tui.runtime.mcp import Mcp
from clai_tui.runtime.services import Services
from clai_tui.tools.base import Denied
from clai_tui.tools.gate import refusal_text
from clai_tui.tools.mcp import permission
from clai_tui.tools.mcp.catalog import server_of
from clai_tui.tools.mcp.login import NeedsLogin

_DETAIL = "Asked by a CLI in this workspace's terminal. Approving allows this call once."
_HOLDS_FOR = timedelta(hours=1)


class WorkspaceTools:
    def __init__(self, services: Services, mcp: Mcp) -> None:
        self._services = services
        self._mcp = mcp
        self._asked: dict[tuple[str, str], Request] = {}
        """By workspace and summary, until a call has used the decision."""
        services.inbox.is_moot["command"] = self._is_forgotten

    async def offered(self, workspace: str) -> list[McpToolInfo]:
        return await self._mcp.usable_tools(self._agent(workspace), lambda _: None)

    async def call(self, command: CallWorkspaceTool) -> McpResult:
        if need := await self._review(command):
            await self._approved(command, need)
            await self._review(command)  # it may have been blocked meanwhile
        return await self._mcp.call(command.tool, command.arguments or {})

    async def _review(self, command: CallWorkspaceTool) -> Need | None:
        settings = self._agent(command.workspace).settings
        server = server_of(command.tool, self._services.config.home().mcp)
        if server is None or server not in settings.mcp:
            raise NotFound(f'"{command.tool[:80]}" is no tool of a server that {command.workspace} has.')
        try:
            tool = await self._mcp.server(server).tool(command.tool)
            return permission.review(settings, server, tool.tool, command.arguments or {}, tool.destructive)
        except (Denied, NeedsLogin) as error:
            raise ClaiError(str(error)) from error

    async def _approved(self, command: CallWorkspaceTool, need: Need) -> None:
        """The wait is short: the person may be looking at the CLI, and has to be told."""
        inbox, summary = self._services.inbox, self._services.masker().mask(need.summary)
        self._asked = {key: asked for key, asked in self._asked.items() if not self._is_old(asked)}
        if (key := (command.workspace, summary)) not in self._asked:
            inbox.pending()  # closes what was asked before a restart
            inbox.post(
                command.workspace, Need(kind="command", summary=summary, detail=_DETAIL, rule=need.rule)
            )
            open_ones = self._services.journal.store.requests.pending(command.workspace)
            if not (posted := [r for r in open_ones if (r.summary, r.detail) == (summary, _DETAIL)]):
                raise ClaiError("An agent is waiting for approval of the same call, so nothing was run.")
            self._asked[key] = posted[0]
        asked = self._asked[key]
        with anyio.move_on_after(command.wait_seconds):
            decided = await inbox.decision(asked.id)
            if self._asked.pop(key, None) is None:
                raise ClaiError("Another call has used this approval. Call again to ask again.")
            if not decided.granted:
                raise ClaiError(refusal_text(decided))
            return
        raise ClaiError(
            f"This needs the user's approval ({need.rule}), and nothing was run. Ask them to decide in "
            f"clai's inbox, or with `clai approve {asked.id}`. Then repeat the call with the same arguments."
        )

    def _agent(self, name: str) -> Agent:
        workspace = self._services.config.workspace(name)
        return Agent(MAIN_AGENT, workspace.name, workspace.folder, workspace.team[MAIN_AGENT])

    def _is_old(self, request: Request) -> bool:
        return self._services.journal.clock.now() - request.created_at > _HOLDS_FOR

    def _is_forgotten(self, request: Request) -> bool:
        known = (request.workspace, request.summary) in self._asked
        return request.detail == _DETAIL and (not known or self._is_old(request))
