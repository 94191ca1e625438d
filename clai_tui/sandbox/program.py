"""A long-lived program in a sandbox of its own, with stdin, stdout and stderr."""

import os
import shutil
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, nullcontext, suppress
from pathlib import Path

import anyio

from clai_tui.config.agents import Agent
from clai_tui.config.models.agent import AgentSettings
from clai_tui.protocol.inbox import Need, Request
from clai_tui.sandbox import bubblewrap, seatbelt
from clai_tui.sandbox.access import Access, Level
from clai_tui.sandbox.cell import Cell, SpawnedCell, StartFailed, contained_cell, watched_cell
from clai_tui.sandbox.limits import exceeded_limit
from clai_tui.sandbox.mounts import Layout, lay_out
from clai_tui.sandbox.network.guard import NetworkGuard, Refused
from clai_tui.sandbox.network.proxy import proxy_environment, serve_forward, serve_proxy
from clai_tui.sandbox.pathwalk import is_within
from clai_tui.sandbox.program_plan import Program, ProgramPlan
from clai_tui.sandbox.program_watch import ProgramWatch
from clai_tui.sandbox.sandbox import Sandbox, base_environment, is_contained, proxy_ports

HOME = "/dev/shm/home"
"""On disk, and the one place that no grant can cover, not even on the real home or on /."""
_GRACE_SECONDS = 1
_LOOK_SECONDS = 1
_READ_SIZE = 1 << 18


class RunningProgram:
    def __init__(self, sandbox: Sandbox, plan: ProgramPlan, access: Access, layout: Layout) -> None:
        self._sandbox = sandbox
        self._plan = plan
        self._access = access
        self._layout = layout
        self._writes = ProgramWatch(sandbox, plan, access, layout)
        self._stdin = self._stdout = -1
        self._ended = anyio.Event()
        self.ending = "it ended"
        """How, in words, once `ended` has returned."""
        self.code: int | None = None
        self.folder = HOME if is_contained(plan.agent) else access.folder
        """Where it starts, as it sees it."""
        self.can_write = plan.agent.settings.sandbox and bool(plan.agent.settings.write)

    async def send(self, data: bytes) -> None:
        """Raises `BrokenPipeError` once the program has closed its input."""
        rest = memoryview(data)
        while rest:
            try:
                rest = rest[os.write(self._stdin, rest) :]
            except BlockingIOError:
                await anyio.wait_writable(self._stdin)

    async def receive(self) -> bytes:
        """Empty at the end of its output."""
        await anyio.wait_readable(self._stdout)
        return os.read(self._stdout, _READ_SIZE)

    def close_input(self) -> None:
        if self._stdin >= 0:
            anyio.notify_closing(self._stdin)
            os.close(self._stdin)
            self._stdin = -1

    async def ended(self) -> None:
        await self._ended.wait()

    async def is_outdated(self) -> bool:
        """Whether it must start again before it writes, since there is more to guard."""
        return self.can_write and await self._writes.is_outdated()

    @asynccontextmanager
    async def working_for(self, agent: Agent, refused: Callable[[str], None]) -> AsyncIterator[None]:
        """Hold what it writes meanwhile to a command's rules. At other times, changes are a person's."""
        folders = self._access.workspaces if self._plan.agent.settings.sandbox else [str(agent.folder)]
        with self._sandbox.policy.instructions.watch(folders, refused):
            async with self._writes.working(refused) if self.can_write else nullcontext():
                yield

    @asynccontextmanager
    async def _running(
        self, program: Program, hear: Callable[[bytes], None], notice: Callable[[str], None]
    ) -> AsyncIterator[None]:
        settings, contained = self._plan.agent.settings, is_contained(self._plan.agent)
        ports = proxy_ports(settings) if contained else ()
        proxy_port, local_port = ports[0] if ports else None, program.local_port
        if local_port and contained and settings.network != "host" and local_port not in ports:
            ports += (local_port,)
        if program.works_for:
            self.folder = str(program.works_for.folder)
        async with AsyncExitStack() as stack:
            stack.callback(self._writes.close)
            with ExitStack() as theirs:
                stdin, self._stdin = os.pipe()
                theirs.callback(os.close, stdin)
                stack.callback(self.close_input)
                self._stdout, stdout = os.pipe()
                theirs.callback(os.close, stdout)
                stack.callback(os.close, self._stdout)
                cell, environment = self._make_cell(ports, (stdin, stdout), theirs)
            stack.push_async_callback(cell.aclose)
            os.set_blocking(self._stdin, False)
            await cell.ready()
            environment |= {"PATH": self._plan.search_path, **program.environment}
            environment |= proxy_environment(proxy_port) if proxy_port else {}
            await cell.start(
                self._plan.executable, [self._plan.executable, *program.arguments[1:]], environment
            )
            watching = anyio.CancelScope(shield=True)
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._watch, cell, hear, watching)
                tasks.start_soon(self._enforce_limits, cell)
                guard = NetworkGuard(lambda: settings, _nobody_to_ask, notice)
                only_local = AgentSettings(allow_hosts=(f"localhost:{local_port}",))
                local_guard = NetworkGuard(lambda: only_local, _nobody_to_ask, notice)
                for port, listener in cell.listeners.items():
                    if port == proxy_port:
                        tasks.start_soon(serve_proxy, listener, guard)
                    else:
                        tasks.start_soon(
                            serve_forward, listener, port, local_guard if port == local_port else guard
                        )
                try:
                    yield
                finally:
                    try:
                        await self._stop(cell)
                    finally:
                        watching.cancel()
                        tasks.cancel_scope.cancel()

    async def _stop(self, cell: SpawnedCell) -> None:
        hang_up = [self.close_input] if self._stdin >= 0 else []
        for urge in (*hang_up, cell.terminate, cell.kill):
            if not self._ended.is_set():
                urge()
                with anyio.move_on_after(_GRACE_SECONDS, shield=True):
                    await self.ended()

    def _make_cell(
        self, ports: tuple[int, ...], pipes: tuple[int, int], stack: ExitStack
    ) -> tuple[SpawnedCell, dict[str, str]]:
        access, agent, scratch = self._access, self._plan.agent, self._plan.scratch
        host_network = agent.settings.network == "host"
        if not agent.settings.sandbox:
            environment = base_environment(self._sandbox.policy.home, "/tmp")
            return watched_cell((), self.folder, pipes), environment
        if not is_contained(agent):
            wrapper = seatbelt.command_line(access, host_network)
            return watched_cell(wrapper, self.folder, pipes), base_environment(access.home, access.tmp)
        mounts = [mount for mount in self._layout.mounts if not is_within(mount.path, access.folder)]
        wrapper, inherited = bubblewrap.command_line(
            self._sandbox.program, mounts, self.folder, str(scratch / "shm"), host_network, stack
        )
        return contained_cell(wrapper, inherited, ports, pipes), base_environment(HOME, access.tmp)

    async def _watch(self, cell: Cell, hear: Callable[[bytes], None], scope: anyio.CancelScope) -> None:
        with scope:
            async with anyio.create_task_group() as reading:
                reading.start_soon(cell.read_output, hear)
                self.code = await cell.ended()
                reading.cancel_scope.deadline = anyio.current_time() + _GRACE_SECONDS / 2
            if self.ending == "it ended":
                self.ending = f"it exited with code {self.code}"
            self._ended.set()

    async def _enforce_limits(self, cell: Cell) -> None:
        while cell.proc is not None:
            await anyio.sleep(_LOOK_SECONDS)
            self._writes.beat()
            if cause := exceeded_limit(cell.proc, self._plan.agent.settings):
                self.ending = cause
                cell.kill()
                return


@asynccontextmanager
async def start_program(
    sandbox: Sandbox,
    program: Program,
    agents_write: list[str],
    hear: Callable[[bytes], None],
    notice: Callable[[str], None],
) -> AsyncIterator[RunningProgram]:
    """Raises `StartFailed`. `hear` gets stderr. Leaving closes stdin, then sends TERM, then KILL."""
    if program.rights.sandbox and sandbox.problem:
        raise StartFailed(sandbox.problem)
    if any(
        "\0" in word for word in (*program.arguments, *program.environment, *program.environment.values())
    ):
        raise StartFailed("an argument or a variable holds a NUL character")
    folders = sandbox.workspace_folders()

    def survey() -> tuple[ProgramPlan, Access, Layout]:
        plan = ProgramPlan(program, sandbox.paths, sandbox.policy, folders, agents_write)
        access = plan.access(folders)
        if "/" in access.rules and access.rules["/"].on_host is Level.WRITE:
            _discard(plan.scratch / "shm")  # it may have been told to change the code that it caches there
        (plan.scratch / "shm").mkdir(mode=0o700, exist_ok=True)
        with suppress(FileExistsError):
            (plan.scratch / "shm" / "home").mkdir(mode=0o700)
        # Or npm would look in the folders above for a project, and take its settings and programs.
        (plan.agent.folder / "node_modules").mkdir(exist_ok=True)
        if is_contained(plan.agent):
            return plan, access, lay_out(access, sandbox.placeholders)
        for private in (access.home, access.tmp):
            if access.rule(private).level is Level.WRITE:
                os.makedirs(private, mode=0o700, exist_ok=True)
        return plan, access, Layout((), (), ())

    with anyio.CancelScope(shield=True):  # placeholders, once held, must be released
        plan, access, layout = await anyio.to_thread.run_sync(survey)
    try:
        for text in (*plan.notices, *access.notices, *layout.notices):
            notice(text)
        running = RunningProgram(sandbox, plan, access, layout)
        watching = running.working_for(program.works_for, notice) if program.works_for else nullcontext()
        async with watching, running._running(program, hear, notice):
            yield running
    finally:
        if layout.placeholders:
            sandbox.placeholders.release(layout.placeholders)


def _discard(folder: Path) -> None:
    with suppress(FileNotFoundError):
        shutil.rmtree(folder.rename(f"{folder}-{os.urandom(4).hex()}"), ignore_errors=True)


async def _nobody_to_ask(need: Need) -> Request:
    raise Refused(f"{need.summary} is not in allow_hosts.")
