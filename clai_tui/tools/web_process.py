"""Runs the HTML extractor or the keyless search in a sandboxed process, which takes its memory with it."""

import os
from contextlib import ExitStack
from functools import partial

import anyio
from anyio.lowlevel import RunVar

from clai_tui.protocol.plain_text import one_line
from clai_tui.sandbox.cell import StartFailed
from clai_tui.sandbox.own_programs import confined
from clai_tui.sandbox.sandbox import Sandbox
from clai_tui.tools.base import ToolError

PROCESS_SECONDS = 30
_MOST_AT_ONCE = 4
_VARIABLES = ("HOME", "PYTHONPATH", "PYTHONUSERBASE", "LD_LIBRARY_PATH", "SSL_CERT_FILE", "SSL_CERT_DIR")
_slots: RunVar[anyio.CapacityLimiter] = RunVar("web_process_slots")


async def run_module(
    sandbox: Sandbox,
    module: str,
    what: str,
    arguments: list[str],
    data: bytes,
    *,
    network: bool = False,
) -> bytes:
    if (slots := _slots.get(None)) is None:
        _slots.set(slots := anyio.CapacityLimiter(_MOST_AT_ONCE))
    environment = {name: os.environ[name] for name in _VARIABLES if name in os.environ}
    async with slots:
        try:
            with ExitStack() as stack, anyio.fail_after(PROCESS_SECONDS):
                launch = await anyio.to_thread.run_sync(
                    partial(confined, sandbox, module, stack, network=network)
                )
                done = await anyio.run_process(
                    [*launch.arguments, *arguments],
                    input=data,
                    env=environment,
                    cwd="/",
                    check=False,
                    pass_fds=launch.descriptors,
                )
        except TimeoutError as error:
            raise ToolError(f"{what} took more than {PROCESS_SECONDS} seconds.") from error
        except StartFailed as error:
            raise ToolError(f"{what} failed: {error}.") from error
    if done.returncode:
        last_line = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise ToolError(f"{what} failed: {one_line(last_line) or f'exit code {done.returncode}'}")
    return done.stdout
