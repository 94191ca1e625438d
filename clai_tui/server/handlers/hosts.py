"""Hosts, and moves between them."""

import msgspec

from clai_tui.config.models.hosts import HostSettings
from clai_tui.config.names import check_name
from clai_tui.protocol import hosts
from clai_tui.protocol.commands import Change, SettingsFile
from clai_tui.protocol.errors import Conflict, Unavailable, UsageError
from clai_tui.protocol.moving import Moved
from clai_tui.server.context import Context

_CONFIG = SettingsFile("config")


def list_hosts(context: Context, command: hosts.ListHosts) -> list[hosts.HostInfo]:
    return [host.info() for _, host in sorted(context.runtime.hosts.current().items())]


async def add(context: Context, command: hosts.AddHost) -> hosts.HostInfo:
    fleet, name = context.runtime.hosts, command.name
    _check_free(context, name)
    table = {"ssh": command.ssh} | ({} if command.clai == "clai" else {"clai": command.clai})
    try:
        settings = msgspec.convert(table, HostSettings)
    except msgspec.ValidationError as error:
        raise UsageError(f"{name} was not added: {error}.") from error
    host = fleet.start(name, settings)
    host.ssh_agent = command.ssh_agent
    try:
        if not command.offline:
            await host.reconnect(None)
        _check_free(context, name)
        fleet.adopt(host)
        context.runtime.config.edit(_CONFIG, [Change(("hosts", name), table)])
    except BaseException as error:
        problem = host.problem
        host.retire()
        fleet.follow_settings()
        if isinstance(error, Unavailable) and problem:
            raise Unavailable(f"{name} was not added: {problem.partition(' Then: ')[0]}") from error
        raise
    fleet.show_anew()
    return host.info()


async def connect(context: Context, command: hosts.ConnectHost) -> hosts.HostInfo:
    host = context.runtime.hosts.named(command.name)
    await host.reconnect(command.ssh_agent)
    return host.info()


def remove(context: Context, command: hosts.RemoveHost) -> None:
    context.runtime.hosts.named(command.name)
    for move in context.runtime.hosts.records.all():
        if command.name in (move.to, hosts.host_of(move.workspace)):
            raise Conflict(f"The move of {move.workspace} has not ended. Let it end, or cancel it.")
    context.runtime.config.edit(_CONFIG, [Change(("hosts", command.name), action="unset")])


async def move(context: Context, command: hosts.MoveWorkspace) -> Moved:
    return await context.runtime.hosts.moves.move(command)


async def cancel_move(context: Context, command: hosts.CancelMove) -> None:
    await context.runtime.hosts.moves.cancel(command)


def list_moves(context: Context, command: hosts.ListMoves) -> list[hosts.PendingMove]:
    return context.runtime.hosts.moves.pending()


def _check_free(context: Context, name: str) -> None:
    check_name(name, "host")
    if name == hosts.LOCAL:
        raise UsageError(f'"{name}" means this machine. Choose another name.')
    if name in context.runtime.hosts.current():
        raise Conflict(f'There is a host "{name}" already.')
