"""The tools that outside agents get. None answers an approval or changes policy."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Annotated, Any, Protocol

from msgspec import Meta, Struct

from clai_tui.protocol import commands, memory, schedule_edits
from clai_tui.protocol.commands import Access, Command
from clai_tui.protocol.runs import Run

_Wait = Annotated[float, Meta(ge=0, le=600, description="How long to wait for it to end. 0 returns at once.")]
_DEFAULT_WAIT = 45
"""Most clients give up on a call after a minute."""
_LONGEST_STEP = 2000


class CallCommand(Protocol):
    async def __call__[R](self, command: Command[R], /) -> R: ...


@dataclass(frozen=True)
class Tool:
    name: str
    arguments: type[Struct]
    access: Access
    run: Callable[[CallCommand, Any], Awaitable[object]]
    description: str
    destructive: bool = False


def command_tool(name: str, command: type[Command[Any]], words: str = "", destructive: bool = False) -> Tool:
    """A command as it is: its fields are the arguments, and its reply is the result."""
    words = words or command.__doc__ or ""
    return Tool(name, command, command.access, lambda call, given: call(given), words, destructive)


class _Start(Struct, frozen=True, forbid_unknown_fields=True):
    prompt: str
    workspace: Annotated[str | None, Meta(description='By default "default".')] = None
    reply_to: Annotated[str | None, Meta(description="A run whose conversation this continues.")] = None
    wait_seconds: _Wait = _DEFAULT_WAIT


class _Follow(Struct, frozen=True, forbid_unknown_fields=True):
    run: str
    after: Annotated[int, Meta(description="The `cursor` of the last call, to get only newer steps.")] = 0
    wait_seconds: _Wait = _DEFAULT_WAIT


async def _start_run(call: CallCommand, given: _Start) -> dict[str, object]:
    # Unattended, so that the default budgets hold for an agent that starts runs in a loop.
    start = commands.StartRun(
        given.prompt, given.workspace, reply_to=given.reply_to, own_chat=not given.reply_to, unattended=True
    )
    run = await call(start)
    return await _standing(call, await call(commands.WaitRun(run.id, given.wait_seconds)))


async def _follow_run(call: CallCommand, given: _Follow) -> dict[str, object]:
    await call(commands.WaitRun(given.run, given.wait_seconds))
    shown = await call(commands.ShowRun(given.run))
    messages = [message for message in shown.messages if message.id > given.after]
    steps = [
        {
            "role": message.role,
            "text": _cut(message.text),
            "calls": [_cut(f"{made.name} {made.arguments}") for made in message.calls],
            "results": [_cut(result.text) for result in message.results],
        }
        for message in messages
    ]
    return await _standing(call, shown) | {
        "steps": [{key: value for key, value in step.items() if value} for step in steps],
        "cursor": messages[-1].id if messages else given.after,
    }


async def _standing(call: CallCommand, run: Run) -> dict[str, object]:
    keys = ("id", "workspace", "status", "output", "error", "notices", "report", "model", "usage")
    standing = {key: getattr(run, key) for key in keys}
    if run.status == "waiting":
        requests = await call(commands.ListRequests(run.workspace))
        standing["waiting_for_a_person"] = [r.summary for r in requests if run.id in (r.run, r.task)]
    return standing


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST_STEP else f"{text[:_LONGEST_STEP]}… ({len(text):,} characters)"


TOOLS = (
    command_tool("list_workspaces", commands.ListWorkspaces, "The workspaces, and what each is doing."),
    Tool(
        "start_run",
        _Start,
        "run",
        _start_run,
        "Give a workspace's agent a task, in a conversation of its own. Its answer is `output`. If the "
        "status is still queued, running or waiting, go on with follow_run.",
    ),
    Tool(
        "follow_run",
        _Follow,
        "read",
        _follow_run,
        "Wait for a run to end, and return its status, answer and steps. Only a person can decide what a "
        "waiting run asks for.",
    ),
    command_tool("list_runs", commands.ListRuns, "Runs, newest first; with `tasks`, the helpers' instead."),
    command_tool("cancel_run", commands.CancelRun, "Stop a run.", destructive=True),
    command_tool("list_files", commands.ListFiles),
    command_tool("read_file", commands.PreviewFile),
    command_tool("recall", memory.Recall),
    command_tool("list_schedules", commands.ListSchedules),
    command_tool("create_schedule", schedule_edits.CreateSchedule),
    command_tool("update_schedule", schedule_edits.UpdateSchedule),
    command_tool("delete_schedule", schedule_edits.DeleteSchedule, destructive=True),
    command_tool("run_schedule", commands.FireSchedule),
)
