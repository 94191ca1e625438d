"""`bash`: one command in the agent's sandbox."""

from functools import partial
from typing import Annotated

import anyio
from msgspec import Meta, structs

from clai_tui.config.agents import Agent
from clai_tui.config.models.agent import AgentSettings
from clai_tui.config.tool_rules import keeps_default_ask, shell_entries
from clai_tui.protocol.inbox import Need
from clai_tui.sandbox.cell import StartFailed
from clai_tui.sandbox.judge import judge
from clai_tui.sandbox.judge.rules import DEFAULT_ASK
from clai_tui.sandbox.sandbox import Sandbox
from clai_tui.sandbox.supervision import Command
from clai_tui.tools.base import Arguments, Caller, Denied, Output, Tool, ToolError
from clai_tui.tools.shell_output import ShellOutput

UNSANDBOXED = "[unsandboxed: this ran on the host]"
LONGEST_TIMEOUT = 1800
_LONGEST_COMMAND = 128 * 1024 - 1  # the kernel's limit on one argument


class ShellCommand(Arguments, frozen=True):
    command: Annotated[str, Meta(min_length=1)]
    timeout: Annotated[float, Meta(description="In seconds.", gt=0, le=LONGEST_TIMEOUT)] = 300
    max_output: Annotated[int, Meta(description="In characters.", ge=100, le=200_000)] = 20_000


class Bash(Tool[ShellCommand]):
    name = "bash"
    description = (
        "Run a bash command in your working folder. Each call is a new shell with no input, "
        "and its background processes end with it. /tmp is kept between calls."
    )
    arguments = ShellCommand

    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox = sandbox

    def offered_to(self, agent: Agent) -> bool:
        return agent.settings.shell != "off"

    async def review(self, arguments: ShellCommand, caller: Caller) -> Need | None:
        settings = caller.agent.settings
        if settings.sandbox and self._sandbox.problem:
            raise Denied(self._sandbox.problem, "no sandbox")
        if "\0" in arguments.command:
            raise ToolError("A command cannot hold a NUL character.")
        if len(arguments.command.encode()) > _LONGEST_COMMAND:
            raise ToolError("The command is over 128 KB. Write it to a file, and run that.")
        verdict = await anyio.to_thread.run_sync(judge, arguments.command, _without_tool_rules(settings))
        if verdict.action == "block":
            raise Denied(
                f"`{arguments.command[:200]}` is refused by this agent's policy ({verdict.rule}).",
                verdict.rule,
            )
        if verdict.action == "allow":
            return None
        return Need(
            kind="command",
            summary=arguments.command,
            detail="" if settings.sandbox else "Unsandboxed: this runs on the host, with your own rights.",
            rule=verdict.rule,
            setting="allow" if verdict.always else None,
            entries=verdict.always,
        )

    async def execute(self, arguments: ShellCommand, caller: Caller) -> Output:
        agent = caller.agent
        tmp = self._sandbox.paths.scratch(agent.workspace) / "tmp"
        with ShellOutput(caller, arguments.max_output, tmp) as output:
            refused = partial(caller.notice, denial=True)
            command = Command(
                arguments.command,
                arguments.timeout,
                lambda: caller.agent,
                output.hear,
                caller.ask,
                caller.notice,
                refused,
            )
            try:
                ended = await self._sandbox.run(command)
            except StartFailed as error:
                raise Denied(f"The sandbox did not start: {error}", "no sandbox") from error
            lines = [await output.finish(partial(self._sandbox.tmp_seen_by, agent))]
        if ended.stopped_because:
            lines.append(f"[stopped: {ended.stopped_because}]")
        elif ended.code:
            lines.append(f"[exit code {ended.code}]")
        if not agent.settings.sandbox:
            lines.append(UNSANDBOXED)
        return Output("\n".join(filter(None, lines)), is_error=ended.code != 0, exit_code=ended.code)


def _without_tool_rules(settings: AgentSettings) -> AgentSettings:
    ask = shell_entries(settings.ask or (), settings.mcp)
    return structs.replace(
        settings,
        allow=shell_entries(settings.allow, settings.mcp),
        ask=(*DEFAULT_ASK, *ask) if keeps_default_ask(settings) else ask,
        block=shell_entries(settings.block, settings.mcp),
    )
