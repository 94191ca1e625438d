"""Decides which machine answers a command. A runtime with no hosts loads none of the code for them."""

import re
from collections.abc import AsyncGenerator
from inspect import isawaitable
from typing import TYPE_CHECKING, Any

import anyio
from msgspec.structs import replace

from clai_tui.protocol import commands, hosts, transfers
from clai_tui.protocol.api import FollowEvents
from clai_tui.protocol.artifacts import ServedFile
from clai_tui.protocol.commands import Call, Command
from clai_tui.protocol.errors import ClaiError, UsageError
from clai_tui.protocol.moving import ExportWorkspace, ImportWorkspace
from clai_tui.runtime.hosts.whole_fleet import follow_whole_fleet, whole_status
from clai_tui.server.context import Context
from clai_tui.server.routes import routes

if TYPE_CHECKING:
    from clai_tui.runtime.hosts.host import Host

_ABOUT_MOVES = (hosts.MoveWorkspace, hosts.CancelMove, transfers.HoldWorkspace, transfers.PackTransfer)


def answer(context: Context, command: Call) -> Any:
    """The reply, an awaitable or a stream; from a host, an awaitable of either."""
    runtime = context.runtime
    if context.host == hosts.LOCAL:
        return _here(context, command)
    if context.host:
        return _there(context, runtime.hosts.named(context.host), command)
    if isinstance(command, commands.FollowFleet):
        return follow_whole_fleet(runtime.fleet, runtime.hosts, runtime.bus)
    if isinstance(command, commands.GetStatus):
        return whole_status(_here(context, command), runtime.hosts)
    if (
        isinstance(command, commands.Watch | FollowEvents)
        and command.hosts is not None
        and not command.workspace
    ):
        from clai_tui.runtime.hosts.streams import watch_all

        return watch_all(runtime.hosts, command, context.token, _here(context, command))
    if isinstance(command, _ABOUT_MOVES[:2]) or not (known := runtime.hosts.current()):
        return _here(context, command)
    from clai_tui.runtime.hosts import gathering, names

    if name := names.addressee(command, known):
        return _there(context, known[name], command)
    if isinstance(command, Command) and gathering.is_fleet_wide(command):
        return _everywhere(context, command)
    return _here(context, command)


def _here(context: Context, command: Call) -> Any:
    holds = context.runtime.hosts.holds
    if holds.transfers and command.access != "read" and not isinstance(command, _ABOUT_MOVES):
        from clai_tui.runtime.hosts.names import names_in

        for name in names_in(command):
            holds.check(name)
    return routes()[type(command)](context, command)


async def _everywhere(context: Context, command: Command[Any]) -> list[Any]:
    from clai_tui.runtime.hosts.gathering import gather

    here = _here(context, command)
    return await gather(
        context.runtime.hosts, command, context.token, await here if isawaitable(here) else here
    )


async def _there(context: Context, host: Host, command: Call) -> Any:
    from clai_tui.runtime.hosts import archives, gathering, streams

    if isinstance(command, commands.Subscription):
        stream: AsyncGenerator[bytes] = streams.follow_host(host, command, context.token)
        await anext(stream)
        return stream
    assert isinstance(command, Command)
    match command:
        case ExportWorkspace():
            return await archives.export_from(host, command)
        case ImportWorkspace():
            return await archives.import_to(host, command)
        case commands.WaitRun():
            return await _wait_through_cuts(context, host, command)
        case hosts.AddHost() | hosts.MoveWorkspace():
            raise UsageError("A host's own hosts are out of reach from here.")
    reply = await host.call(command, context.token)
    if isinstance(reply, ServedFile):
        return _by_tunnel(host, reply)
    return gathering.completed(host.name, command, reply)


async def _wait_through_cuts(context: Context, host: Host, command: commands.WaitRun) -> Any:
    from clai_tui.runtime.hosts.failures import LinkLost

    deadline = anyio.current_time() + (float("inf") if command.timeout is None else command.timeout)
    while True:
        try:
            return await host.call(command, context.token)
        except LinkLost:
            with anyio.CancelScope(deadline=deadline):
                await anyio.sleep(0.2)
                await host.back()
        if command.timeout is not None:
            command = replace(command, timeout=max(0, deadline - anyio.current_time()))


def _by_tunnel(host: Host, served: ServedFile) -> ServedFile:
    """The address is on the host's loopback. It is shown with the tunnel that it needs, and never opened."""
    if not re.fullmatch(rf"http://(127\.0\.0\.1|localhost):{served.port}/[\w%./~-]*", served.url, re.ASCII):
        raise ClaiError(f"{host.name} answered with an address that is not its own.")
    return replace(served, ssh=host.settings.ssh)
