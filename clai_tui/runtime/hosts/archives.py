"""Export and import for a host's workspace. The archive's path is on this machine, where it was typed."""

import os
from contextlib import ExitStack, suppress
from itertools import count

from anyio.to_thread import run_sync
from msgspec.structs import replace

from clai_tui.protocol import transfers
from clai_tui.protocol.errors import ClaiError, UsageError
from clai_tui.protocol.moving import ExportWorkspace, ImportWorkspace, Moved
from clai_tui.runtime.hosts.host import Host
from clai_tui.runtime.moving.files import absolute_path, check_room
from clai_tui.runtime.moving.packing import created
from clai_tui.store.table import new_id


async def export_from(host: Host, command: ExportWorkspace) -> Moved:
    transfer, target = new_id(16), absolute_path(command.path)
    try:
        with created(target) as file:
            moved, size = await host.call(
                transfers.PackTransfer(transfer, command.workspace, command.secret_files)
            )
            if not target.is_fifo():
                check_room(target.parent, size)
            for offset in range(0, size, transfers.PART_BYTES):
                data = await host.call(transfers.ReadTransfer(transfer, offset))
                if len(data) != min(transfers.PART_BYTES, size - offset):
                    raise ClaiError(f"{host.name} did not send the archive that it announced.")
                await run_sync(file.write, data, abandon_on_cancel=True)
    except OSError as error:
        raise ClaiError(f"Cannot write {target}: {error.strerror}.") from error
    finally:
        with suppress(ClaiError):
            await host.call(transfers.CloseTransfer(transfer))
    return replace(moved, path=command.path)


async def import_to(host: Host, command: ImportWorkspace) -> Moved:
    transfer, name = new_id(16), (command.name or "").removeprefix(f"{host.name}/")
    try:
        with ExitStack() as stack:
            descriptor = os.open(absolute_path(command.path), os.O_RDONLY | os.O_NONBLOCK)
            file = stack.enter_context(open(descriptor, "rb"))
            os.set_blocking(descriptor, True)
            for offset in count(0, transfers.PART_BYTES):
                data = await run_sync(file.read, transfers.PART_BYTES, abandon_on_cancel=True)
                await host.call(transfers.WriteTransfer(transfer, offset, data))
                if len(data) < transfers.PART_BYTES:
                    break
        return await host.call(transfers.UnpackTransfer(transfer, name))
    except OSError as error:
        raise UsageError(f"Cannot read {command.path}: {error.strerror}.") from error
    finally:
        with suppress(ClaiError):
            await host.call(transfers.CloseTransfer(transfer))
