"""The steps of a move."""

from clai_tui.protocol import transfers
from clai_tui.protocol.moving import Moved
from clai_tui.server.context import Context


def hold(context: Context, command: transfers.HoldWorkspace) -> None:
    context.runtime.hosts.holds.hold(command.workspace, command.transfer)
    context.runtime.hosts.restate()


async def pack(context: Context, command: transfers.PackTransfer) -> tuple[Moved, int]:
    return await context.runtime.hosts.transfers.pack(command)


async def read(context: Context, command: transfers.ReadTransfer) -> bytes:
    return await context.runtime.hosts.transfers.read(command)


async def write(context: Context, command: transfers.WriteTransfer) -> None:
    await context.runtime.hosts.transfers.write(command)


async def unpack(context: Context, command: transfers.UnpackTransfer) -> Moved:
    return await context.runtime.hosts.transfers.unpack(command)


async def abandon(context: Context, command: transfers.AbandonTransfer) -> bool:
    return await context.runtime.hosts.transfers.abandon(command)


async def close(context: Context, command: transfers.CloseTransfer) -> None:
    await context.runtime.hosts.transfers.close(command)
