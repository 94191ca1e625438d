"""`request_access`: ask the operator for a path or a host."""

import os
from typing import Annotated

import anyio
from msgspec import Meta

from clai_tui.config.agents import Agent
from clai_tui.config.hosts import Endpoint
from clai_tui.protocol.inbox import Need
from clai_tui.sandbox.access import Level
from clai_tui.sandbox.network.guard import denial, host_need
from clai_tui.sandbox.sandbox import Sandbox
from clai_tui.tools.base import Arguments, Caller, Denied, Output, Tool, ToolError
from clai_tui.tools.files_view import steers_agents
from clai_tui.tools.gate import Refused, refusal_text


class AccessRequest(Arguments, frozen=True):
    reason: Annotated[str, Meta(min_length=1, max_length=4000)]
    path: Annotated[str, Meta(description="A file or folder that exists.")] = ""
    write: Annotated[bool, Meta(description="To change the path, not only read it.")] = False
    host: Annotated[str, Meta(description="A host name, or host:port.")] = ""


class RequestAccess(Tool[AccessRequest]):
    name = "request_access"
    description = "Ask the operator for one path or one host, and wait for the answer."
    arguments = AccessRequest
    resumable = True

    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox = sandbox

    async def execute(self, arguments: AccessRequest, caller: Caller) -> Output:
        if bool(arguments.path) == bool(arguments.host):
            raise ToolError("Give either `path` or `host`.")
        try:
            need = await (self._for_path if arguments.path else self._for_host)(arguments, caller.agent)
        except ValueError as error:
            raise ToolError(f"{error}.") from error
        if need and not (request := await caller.ask(need)).granted:
            raise Refused(refusal_text(request))
        return Output(f"You have access to {need.summary if need else arguments.path or arguments.host}.")

    async def _for_host(self, arguments: AccessRequest, agent: Agent) -> Need | None:
        need = await anyio.to_thread.run_sync(host_need, arguments.host, arguments.reason)
        if reason := denial(agent.settings, Endpoint.parse(need.summary.replace("*", "any"), 443)):
            raise Denied(f"{need.summary} cannot be granted: {reason}.", "denied host")
        has_it = agent.settings.network == "host" or need.summary in agent.settings.allow_hosts
        return None if has_it else need

    async def _for_path(self, arguments: AccessRequest, agent: Agent) -> Need | None:
        """The operator is shown where the path really leads."""
        if agent.settings.shell == "off":
            raise Denied('This agent has shell = "off", which keeps it in its workspace.', "shell: off")
        policy, access = self._sandbox.policy, await self._sandbox.access(agent, to_write=arguments.write)
        path = os.path.realpath(policy.absolute(arguments.path, access.folder))
        if arguments.write and (reason := steers_agents(path, access)):
            raise Denied(f"{path} cannot be granted: {reason}.", "protected path")
        if access.rule(path).on_host >= (Level.WRITE if arguments.write else Level.READ):
            return None
        if reason := policy.never_granted(path, access.guards):
            raise Denied(f"{path} cannot be granted: {reason}.", "protected path")
        if not os.path.exists(path):
            raise ToolError(f"{path} does not exist. Ask for a folder that does.")
        guard = access.guard(path)
        return Need(
            kind="path",
            summary=f"{'write' if arguments.write else 'read'} {path}",
            detail=arguments.reason,
            rule=f"protected: {guard.what}" if guard else "not granted",
            setting="write" if arguments.write else "read",
            entries=(path,),
        )
