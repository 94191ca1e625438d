"""The one path of every tool call: validate, apply policy, ask, record, execute, record the result."""

import logging
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from typing import Any, Literal, Protocol

import msgspec

from clai_tui.config.agents import Agent
from clai_tui.protocol.inbox import Request
from clai_tui.protocol.messages import ToolCall, ToolResult
from clai_tui.protocol.plain_text import one_line, storable
from clai_tui.tools.base import Arguments, Caller, Denied, Tool, ToolError

INTERRUPTED = "Interrupted before it finished. It may have had effects: check them before you repeat it."
_CUT_OFF = (
    "The arguments are not valid JSON ({error}), so nothing was run. "
    "If they were cut off, send the work in smaller pieces."
)
log = logging.getLogger(__name__)


class RecordedCaller(Caller, Protocol):
    """A caller, with the durable record of its call."""

    @property
    def has_started(self) -> bool: ...

    async def may_work(self) -> None:
        """Wait while the operator has stopped all work, or this workspace's settings are broken."""

    async def settled_requests(self) -> list[Request]:
        """What this call asked before a restart, once decided."""

    def step(self) -> AbstractAsyncContextManager[None]:
        """A stopping runtime lets this block finish."""

    async def record_start(self, approval: Request | None) -> None: ...

    async def record_result(
        self, result: ToolResult, refusal: Literal["invalid", "denied"] | None = None, rule: str = ""
    ) -> ToolResult:
        """With `refusal`, the audit also says that policy refused it."""


class Refused(Exception):
    """A person said no, or did not answer. The inbox has already recorded it."""


def refusal_text(request: Request) -> str:
    if request.status == "denied":
        return "The operator denied this" + (f": {request.answer}" if request.answer else ".")
    return "Nobody answered in time, so this is denied."


class Gate:
    def __init__(self) -> None:
        self.tools: dict[str, Tool[Any]] = {}
        self.finders: list[Callable[[str], Tool[Any] | None]] = []
        """For the tools that features offer run by run."""

    def add(self, *tools: Tool[Any]) -> None:
        self.tools.update((tool.name, tool) for tool in tools)

    def offered_to(self, agent: Agent) -> list[str]:
        return [name for name, tool in self.tools.items() if tool.offered_to(agent)]

    async def execute(self, call: ToolCall, caller: RecordedCaller) -> ToolResult:
        tool = self.tools.get(call.name) or next(filter(None, (f(call.name) for f in self.finders)), None)
        if caller.has_started and not (tool and tool.resumable):
            decided = [
                f"{r.summary}: {r.status}" for r in await caller.settled_requests() if r.kind == "host"
            ]
            text = "\n".join([f"clai restarted. {INTERRUPTED}", *decided])
            return await caller.record_result(ToolResult(call.id, text, is_error=True))
        try:
            if tool is None:
                known = ", ".join(self.offered_to(caller.agent))
                raise ToolError(f'There is no tool "{call.name}". The tools are: {known}.')
            arguments = _validate(call, tool)
            approval = await _authorise(tool, arguments, caller)
        except (ToolError, Denied, Refused) as error:
            return await _record_error(call, caller, error, started=False)
        # A resumable tool only waits for others, and can do so again after a restart.
        async with nullcontext() if tool.resumable else caller.step():
            if not caller.has_started:
                await caller.record_start(approval)
            try:
                output = await tool.execute(arguments, caller)
            except Exception as error:
                return await _record_error(call, caller, error, started=True)
            text = caller.masker.mask(storable(output.text))
            return await caller.record_result(
                ToolResult(call.id, text, output.is_error, exit_code=output.exit_code, images=output.images)
            )


def _validate(call: ToolCall, tool: Tool[Any]) -> Arguments:
    try:
        given = msgspec.json.decode(call.arguments.strip() or "{}", type=dict[str, Any] | None) or {}
        arguments: Arguments = tool.parse(given)
    except msgspec.ValidationError as error:
        names = ", ".join(tool.arguments.__struct_fields__)
        raise ToolError(f"Bad arguments: {error}. {tool.name} takes: {names}.") from error
    except (msgspec.DecodeError, RecursionError) as error:
        raise ToolError(_CUT_OFF.format(error=error)) from error
    return arguments


async def _authorise(tool: Tool[Any], arguments: Arguments, caller: RecordedCaller) -> Request | None:
    """Policy is read again after an approval: it may have changed during the wait."""
    approval: Request | None = None
    while True:
        await caller.may_work()
        if not tool.offered_to(caller.agent):
            raise Denied(f"This agent's settings do not let it use {tool.name}.", "tool not offered")
        need = await tool.review(arguments, caller)
        if need is None or (approval and approval.summary == caller.masker.mask(need.summary)):
            return approval
        approval = await caller.ask(need)
        if not approval.granted:
            raise Refused(refusal_text(approval))


async def _record_error(
    call: ToolCall, caller: RecordedCaller, error: Exception, started: bool
) -> ToolResult:
    text = caller.masker.mask(storable(str(error)))
    if not isinstance(error, ToolError | Denied | Refused):
        log.error("The tool %s failed", call.name, exc_info=error)
        text = f"{call.name} failed unexpectedly ({type(error).__name__}): {text}"
    result = ToolResult(call.id, text, is_error=True, denied=isinstance(error, Denied | Refused))
    if isinstance(error, Denied):
        caller.notice(f"Denied {call.name}: {one_line(text, 300)}", denial=True)
        return await caller.record_result(result, "denied", error.rule)
    invalid = isinstance(error, ToolError) and not started
    return await caller.record_result(result, "invalid" if invalid else None)
