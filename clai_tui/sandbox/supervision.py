"""Stays with a running command: its output, its network, its limits and its end."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

import anyio
from anyio.abc import TaskGroup
from msgspec import Struct

from clai_tui.config.agents import Agent
from clai_tui.protocol.inbox import Need, Request
from clai_tui.sandbox.cell import Cell
from clai_tui.sandbox.git_watch import GitWatch
from clai_tui.sandbox.limits import exceeded_limit
from clai_tui.sandbox.network.guard import NetworkGuard
from clai_tui.sandbox.network.proxy import serve_forward, serve_proxy

_FIRST_LOOK_SECONDS = 0.05
_LOOK_SECONDS = 0.1
_LAST_OUTPUT_SECONDS = 1


@dataclass(frozen=True)
class Command:
    text: str
    timeout: float
    agent: Callable[[], Agent]
    hear: Callable[[bytes], None]
    ask: Callable[[Need], Awaitable[Request]]
    notice: Callable[[str], None]
    refused: Callable[[str], None]


class Exit(Struct, frozen=True):
    code: int | None
    stopped_because: str | None = None


def serve_network(tasks: TaskGroup, cell: Cell, proxy_port: int | None, guard: NetworkGuard) -> None:
    for port, listener in cell.listeners.items():
        if port == proxy_port:
            tasks.start_soon(serve_proxy, listener, guard)
        else:
            tasks.start_soon(serve_forward, listener, port, guard)


class Supervision:
    def __init__(self, cell: Cell, command: Command, git: GitWatch | None) -> None:
        self._cell = cell
        self._command = command
        self._git = git
        self._asking = 0
        self._stopped_because: str | None = None

    async def until_exit(self, proxy_port: int | None) -> Exit:
        cell, command = self._cell, self._command
        async with anyio.create_task_group() as reading:
            reading.start_soon(cell.read_output, command.hear)
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._enforce_limits)
                guard = NetworkGuard(lambda: command.agent().settings, self._ask, command.refused)
                serve_network(tasks, cell, proxy_port, guard)
                code = await cell.ended()
                tasks.cancel_scope.cancel()
            # Outside a PID namespace, a daemon that the command left may hold the pipe for ever.
            reading.cancel_scope.deadline = anyio.current_time() + _LAST_OUTPUT_SECONDS
        return Exit(None, self._stopped_because) if self._stopped_because else Exit(code)

    async def _ask(self, need: Need) -> Request:
        self._asking += 1
        try:
            return await self._command.ask(need)
        finally:
            self._asking -= 1

    async def _enforce_limits(self) -> None:
        left, pause = self._command.timeout, _FIRST_LOOK_SECONDS
        while not self._stopped_because:
            began = anyio.current_time()
            await anyio.sleep(pause)
            pause = _LOOK_SECONDS
            if not self._asking:  # waiting for a person is not the command's time
                left -= anyio.current_time() - began
            if left <= 0:
                self._stopped_because = f"it ran for more than {self._command.timeout:g} seconds"
            elif self._git and (tampered := self._git.tampered()):
                self._stopped_because = f"it changed {tampered[0]}"
            elif self._cell.proc is not None:
                self._stopped_because = exceeded_limit(self._cell.proc, self._command.agent().settings)
        self._cell.kill()
