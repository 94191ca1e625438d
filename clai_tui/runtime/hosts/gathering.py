"""Reads that name no workspace, answered for this machine and its hosts together."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import anyio
import msgspec
from msgspec.structs import replace

from clai_tui.protocol import chats, commands, decisions, overview, pipelines, tasks
from clai_tui.protocol.api import Token
from clai_tui.protocol.commands import Command
from clai_tui.protocol.errors import ClaiError
from clai_tui.protocol.runs import UsageRow
from clai_tui.runtime.hosts.feature import Hosts
from clai_tui.runtime.hosts.host import Host
from clai_tui.runtime.hosts.names import path_on

_PATIENCE_SECONDS = 1.5
"""A host that takes longer is not waited for again until it has answered."""
_COPY_LAGS_SECONDS = 2
_KEPT_REPLIES = 12

_ORDER: dict[type, Callable[[Any], Any] | None] = {
    commands.ListWorkspaces: None,
    commands.ListSchedules: None,
    commands.GetUsage: None,
    overview.ListProblems: None,
    tasks.ListQueued: None,
    commands.ListRequests: lambda request: request.created_at,
    commands.ListRuns: lambda run: -run.created_at.timestamp(),
    tasks.ListTasks: lambda run: -run.created_at.timestamp(),
    commands.ListAudit: lambda entry: -entry.at.timestamp(),
    decisions.ListDecisions: lambda request: -(request.decided_at or request.created_at).timestamp(),
    pipelines.ListPipelineRuns: lambda progress: -progress.run.created_at.timestamp(),
    chats.ListChats: lambda chat: -chat.used_at.timestamp(),
    chats.SearchChats: lambda hit: (hit.role is not None, -hit.at.timestamp()),
}
"""With None, this machine's come first, then each host's."""


def is_fleet_wide(command: commands.Call) -> bool:
    return type(command) in _ORDER and not any(
        getattr(command, key, None) for key in ("workspace", "run", "chat")
    )


async def gather(hosts: Hosts, command: Command[Any], token: Token | None, here: list[Any]) -> list[Any]:
    parts: dict[str, list[Any]] = {name: [] for name in sorted(hosts.known)}

    async def collect(host: Host) -> None:
        parts[host.name] = await _part(hosts, host, command, token)

    async with anyio.create_task_group() as asking:
        for host in hosts.known.values():
            asking.start_soon(collect, host)
    whole = [*here, *(item for part in parts.values() for item in part)]
    if isinstance(command, commands.GetUsage):
        return _summed(whole, command.by)
    if order := _ORDER[type(command)]:
        whole.sort(key=order)
    return whole[: getattr(command, "limit", None)]


def completed(host: str, command: commands.Call, reply: Any) -> Any:
    """For the replies in which only the command tells what is a name."""
    match command:
        case commands.GetUsage(by="workspace" | "schedule"):
            return [replace(row, key=f"{host}/{row.key}") for row in reply]
        case commands.RemoveWorkspace():
            return path_on(host, reply)
        case tasks.ReviewTasks():
            return [f"{host}/{task}" for task in reply]
        case overview.ListProblems():  # this machine's settings would not mend the host's own
            return [
                p if p.workspace else overview.Problem(words=f"{host}: {p.words}", section="hosts")
                for p in reply
            ]
    return reply


async def _part(hosts: Hosts, host: Host, command: Command[Any], token: Token | None) -> list[Any]:
    key = msgspec.json.encode((command.route(), command, bool(token)))
    copy = _from_the_copy(host, command)
    settled = anyio.current_time() > host.changed_at + _COPY_LAGS_SECONDS
    if copy is not None and settled and (host.connected or isinstance(command, commands.ListWorkspaces)):
        return copy
    answer: list[Any] | None = None
    done, late = anyio.Event(), False

    async def ask() -> None:
        nonlocal answer
        try:
            with suppress(ClaiError):
                answer = completed(host.name, command, await host.call(command, token))
                host.last_replies.pop(key, None)
                host.last_replies[key] = answer
                if len(host.last_replies) > _KEPT_REPLIES:
                    del host.last_replies[next(iter(host.last_replies))]
        finally:
            host.overdue -= late
            done.set()

    if (host.connected or host.connecting) and not host.overdue:
        hosts.tasks.start_soon(ask)  # a late answer serves the next read
        with anyio.move_on_after(_PATIENCE_SECONDS):
            await done.wait()
        late = not done.is_set()
        host.overdue += late
    if answer is not None:
        return answer
    return host.last_replies.get(key, []) if copy is None else _from_the_copy(host, command) or []


def _from_the_copy(host: Host, command: Command[Any]) -> list[Any] | None:
    if isinstance(command, commands.ListWorkspaces):
        return sorted(host.cards(), key=lambda card: card.name)
    return list(host.known.inbox.values()) if isinstance(command, commands.ListRequests) else None


def _summed(rows: list[UsageRow], by: str) -> list[UsageRow]:
    sums: dict[str, UsageRow] = {}
    for row in rows:
        same = sums.get(row.key)
        sums[row.key] = UsageRow(row.key, same.calls + row.calls, same.usage + row.usage) if same else row
    if by == "day":
        return sorted(sums.values(), key=lambda row: row.key, reverse=True)
    return sorted(sums.values(), key=lambda row: (-row.usage.cost_usd, -row.usage.input_tokens))
