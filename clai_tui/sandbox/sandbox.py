"""Runs agents' commands under their policy."""

import os
import shutil
import socket
import sys
import tempfile
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import ExitStack, asynccontextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import anyio
from anyio import to_thread
from msgspec import Struct

from clai_tui.config.agents import Agent
from clai_tui.config.models.agent import AgentSettings
from clai_tui.config.paths import SETTINGS_FOLDER, Paths
from clai_tui.protocol.fleet import Finding
from clai_tui.sandbox import diagnosis, seatbelt
from clai_tui.sandbox.access import Access
from clai_tui.sandbox.bubblewrap import Plan, plan_for
from clai_tui.sandbox.environment import base_environment, given_variables, make_private_folders
from clai_tui.sandbox.helper import MOST_LISTENERS, Helper, SandboxError
from clai_tui.sandbox.network.proxy import forwarded_ports, proxy_environment
from clai_tui.sandbox.placeholders import Placeholders
from clai_tui.sandbox.policy import Policy
from clai_tui.sandbox.spares import Spares
from clai_tui.sandbox.toolchains import search_path

FIRST_PROXY_PORT = 31280


class Running(Struct):
    """A command that has started."""

    helper: Helper
    access: Access
    output: int
    """The pipe of its stdout and stderr."""
    given: dict[str, str]
    proxy: socket.socket | None
    forwards: dict[int, socket.socket]
    ended: bool = False

    async def wait(self) -> tuple[int, str]:
        ending = await self.helper.ending()
        self.ended = True
        return ending


def memory_limit_mb(settings: AgentSettings) -> int:
    return settings.max_memory_mb or os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2 >> 20


class Sandbox:
    def __init__(
        self,
        paths: Paths,
        workspace_folders: Callable[[], Collection[Path]],
        secret: Callable[[str], str | None],
    ) -> None:
        self.problem: str | None = None
        """Why there is no sandboxed shell, and the fix, as of the last probe."""
        self.policy = Policy(paths)
        self._paths = paths
        self._workspace_folders = workspace_folders
        self._secret = secret
        self._placeholders = Placeholders(paths.state / "sandbox" / "placeholders")
        self._spares = Spares()
        self._bwrap = ""

    async def access(self, agent: Agent, *, to_write: bool = True) -> Access:
        return await to_thread.run_sync(self._access, agent, self._workspace_folders(), to_write)

    async def probe(self) -> Finding:
        """Start a sandbox exactly as for an agent, and run a command in it."""
        finding = await self._probe()
        self.problem = f"{finding.detail}\n{finding.fix}" if finding.level == "error" else None
        return finding

    def expect(self, agent: Agent) -> None:
        """The agent may run another command soon."""
        self._spares.renew((agent.workspace, agent.name))

    async def aclose(self) -> None:
        await self._spares.aclose()

    @asynccontextmanager
    async def run(self, agent: Agent, command: str, notice: Callable[[str], None]) -> AsyncIterator[Running]:
        """Leaving the block, however that happens, ends every process of the command."""
        # Trying again lets a repair count without a restart.
        if agent.settings.sandbox and (self.problem or not self._bwrap):
            await self.probe()
            if self.problem:
                raise SandboxError(f"There is no shell, because there is no working sandbox. {self.problem}")
        async with self._run(agent, command, notice) as running:
            yield running

    @asynccontextmanager
    async def _run(
        self, agent: Agent, command: str, notice: Callable[[str], None], *, keep: bool = True
    ) -> AsyncIterator[Running]:
        settings, owner = agent.settings, (agent.workspace, agent.name)
        forwarded = forwarded_ports(settings)[: MOST_LISTENERS - 1]
        try:
            access, plan = await to_thread.run_sync(self._plan, agent, self._workspace_folders(), forwarded)
        except OSError as error:
            raise SandboxError(f"The sandbox could not be set up: {error}") from error
        for text in access.notices:
            notice(text)
        given = given_variables(agent, self._secret, notice)
        proxied = plan is not None and settings.network == "allowlist"
        proxy_port = next(port for port in range(FIRST_PROXY_PORT, 1 << 16) if port not in forwarded)
        job = self._job(agent, access, command, notice)
        job["env"] |= given | (proxy_environment(proxy_port) if proxied else {})
        job["ports"] = [proxy_port, *forwarded] if proxied else []

        helper, running = self._spares.take(owner, plan), None
        try:
            with ExitStack() as resources:
                output, into = os.pipe()
                resources.callback(os.close, output)
                os.set_blocking(output, False)
                try:
                    listeners = await helper.start(job, into) if helper else None
                    if listeners is None:
                        with anyio.CancelScope(shield=True):
                            stale, helper = helper, None
                            helper = await to_thread.run_sync(self._replace, stale, plan)
                        await anyio.lowlevel.checkpoint()
                        listeners = await helper.start(job, into) if helper else None
                finally:
                    os.close(into)
                if listeners is None or helper is None:
                    raise SandboxError("The sandbox ended before the command could start.")
                for listener in listeners.values():
                    resources.enter_context(listener)
                for port in set(job["ports"]) - listeners.keys():
                    notice(f"localhost:{port} is not forwarded: the sandbox may not listen on that port.")
                running = Running(helper, access, output, given, listeners.pop(proxy_port, None), listeners)
                yield running
        finally:
            if helper and keep and helper.reusable and running and running.ended:
                self._spares.keep(owner, helper)
            elif helper:
                with anyio.CancelScope(shield=True):
                    await to_thread.run_sync(helper.close)

    def _job(self, agent: Agent, access: Access, command: str, notice: Callable[[str], None]) -> dict[str, Any]:
        settings = agent.settings
        argv = [self._bash, "--noprofile", "--norc", "-c", command, "bash"]
        if settings.sandbox and sys.platform == "darwin":
            argv = seatbelt.wrapper(access, host_network=settings.network == "host") + argv
            if settings.network == "allowlist":
                notice(seatbelt.NO_ALLOWLIST)
        return {
            "argv": argv,
            "folder": access.folder,
            "env": base_environment(access.home if settings.sandbox else self.policy.home, access.tmp),
            "processes": settings.max_processes,
            "memory": memory_limit_mb(settings) << 20,
        }

    @cached_property
    def _bash(self) -> str:
        return self._program("bash") or "/bin/bash"

    def _program(self, name: str) -> str | None:
        """From PATH, but never one that an agent could have put in a workspace."""
        workspaces = set(self._workspace_folders())
        for folder in (*search_path(), "/usr/bin"):
            if found := shutil.which(name, path=folder):
                places = (*Path(folder).resolve().parents, Path(folder).resolve(), *Path(found).resolve().parents)
                if workspaces.isdisjoint(places):
                    return os.path.realpath(found)
        return None

    def _access(self, agent: Agent, workspaces: Collection[Path], to_write: bool) -> Access:
        access = self.policy.access(agent, workspaces, to_write=to_write)
        scratch = os.path.realpath(self._paths.scratch(agent.workspace))
        make_private_folders(access, agent, scratch, self.policy.home)
        return access

    def _plan(self, agent: Agent, workspaces: Collection[Path], ports: list[int]) -> tuple[Access, Plan | None]:
        access = self._access(agent, workspaces, True)
        if not agent.settings.sandbox or sys.platform != "linux":
            return access, None
        low_ports = any(port < 1024 for port in ports)
        return access, plan_for(access, host_network=agent.settings.network == "host", low_ports=low_ports)

    def _replace(self, stale: Helper | None, plan: Plan | None) -> Helper:
        if stale:
            stale.close()
        try:
            return Helper(self._bwrap, plan, self._placeholders)
        except OSError as error:
            raise SandboxError(f"The sandbox could not be set up: {error}") from error

    async def _probe(self) -> Finding:
        on_mac = sys.platform == "darwin"
        if not (program := seatbelt.SANDBOX_EXEC if on_mac else self._program("bwrap")):
            return diagnosis.missing()
        self._bwrap = program
        with tempfile.TemporaryDirectory(prefix="clai-probe-") as folder:
            Path(folder, SETTINGS_FOLDER).mkdir()
            agent = Agent("probe", ".probe", Path(folder).resolve(), AgentSettings())
            try:
                async with self._run(agent, "true", lambda _: None, keep=False) as running:
                    status, _ = await running.wait()
                    if status:
                        raise SandboxError(os.read(running.output, 4096).decode(errors="replace").strip())
            except SandboxError as error:
                return diagnosis.broken(program, str(error))
        if on_mac:
            return Finding(diagnosis.NAME, "warning", f"Seatbelt works. {seatbelt.NO_ALLOWLIST}")
        return Finding(diagnosis.NAME, "ok", f"bubblewrap works ({program})")
