"""Runs an agent's commands with its access and nothing more. No working sandbox means no shell."""

import logging
import os
import shutil
import sys
from collections.abc import Callable, Collection
from contextlib import ExitStack
from functools import partial
from itertools import count
from pathlib import Path

import anyio

from clai_tui.config.agents import Agent
from clai_tui.config.live import Workspace
from clai_tui.config.models.agent import AgentSettings
from clai_tui.config.paths import Paths
from clai_tui.protocol.fleet import Finding
from clai_tui.protocol.inbox import Need, Request
from clai_tui.sandbox import bubblewrap, seatbelt
from clai_tui.sandbox.access import Access
from clai_tui.sandbox.bubblewrap import Recipe
from clai_tui.sandbox.cell import Cell, StartFailed, contained_cell, watched_cell
from clai_tui.sandbox.git_watch import GitWatch
from clai_tui.sandbox.mounts import Layout, lay_out
from clai_tui.sandbox.network.proxy import forwarded_ports, proxy_environment
from clai_tui.sandbox.nursery import Nursery, kernel_scopes_sockets
from clai_tui.sandbox.placeholders import Placeholders
from clai_tui.sandbox.policy import Policy
from clai_tui.sandbox.spares import Spares
from clai_tui.sandbox.supervision import Command, Exit, Supervision
from clai_tui.sandbox.toolchains import search_path

_FIRST_PROXY_PORT = 31280
_PROBE_SECONDS = 20
_FEW_MOUNTS = 80
"""With no more, a nursery for a single command costs more than it saves."""
_INHERITED = ("LANG", "LANGUAGE", "LC_ALL", "LC_CTYPE", "TZ")


class Sandbox:
    def __init__(
        self,
        paths: Paths,
        workspace_folders: Callable[[], Collection[Path]],
        secret: Callable[[str], str | None],
    ) -> None:
        self.paths = paths
        self.policy = Policy(paths)
        self.spares = Spares()
        self.problem: str | None = "The sandbox has not been tested yet."
        self.workspace_folders = workspace_folders
        self._secret = secret
        self.placeholders = Placeholders(paths.state / "sandbox" / "placeholders")
        self.program = ""
        self._forks = True
        """Whether nurseries work here. If not, bubblewrap builds each command's sandbox."""
        self._own_sockets = False
        """Whether a command that a nursery forks may make Unix sockets."""
        self._shell = (
            shutil.which("bash", path=os.pathsep.join(["/bin", "/usr/bin", *search_path()])) or "bash"
        )

    async def access(self, agent: Agent, *, to_write: bool) -> Access:
        work = partial(self.policy.access, agent, self.workspace_folders(), to_write=to_write)
        return await anyio.to_thread.run_sync(work)

    def agent_writable(self, workspaces: Collection[Workspace]) -> list[Path]:
        """Where agents can write, or once could: nothing found there may widen their rights."""
        granted = [
            self.policy.absolute(grant, str(workspace.folder))
            for workspace in workspaces
            for agent in workspace.team.values()
            for grant in agent.write
        ]
        return [*self.workspace_folders(), *map(Path, (*granted, *self.policy.ever_writable))]

    async def tmp_seen_by(self, agent: Agent) -> str | None:
        """Where the agent finds its workspace's private /tmp. A grant on the real one covers it."""
        access = await self.access(agent, to_write=False)
        return access.tmp if access.rule("/tmp").private or not is_contained(agent) else None

    async def probe(self) -> Finding:
        """Runs a real command with the real flags."""
        self.program = (seatbelt.PROGRAM if sys.platform == "darwin" else bubblewrap.find_program()) or ""
        cause = await self._find_a_way() if self.program else "bubblewrap is not installed"
        if cause is None:
            self.problem = None
            return Finding("sandbox", "ok", self.program)
        self.problem = f"Agents have no shell: {cause}. `clai doctor` prints the fix."
        if sys.platform == "darwin":
            return Finding("sandbox", "error", cause, "Start clai outside any other sandbox.")
        fix = bubblewrap.fix_for(cause, self.program) if self.program else bubblewrap.INSTALL
        return Finding("sandbox", "error", cause, fix)

    async def run(self, command: Command) -> Exit:
        """Raises `StartFailed`. Cancelling it ends the command's whole process tree."""
        agent = command.agent()
        if agent.settings.sandbox and self.problem:
            raise StartFailed(self.problem)
        return await self._run(agent, command, self._forks, is_probe=False)

    async def _find_a_way(self) -> str | None:
        """Returns why there is none."""
        self._own_sockets = kernel_scopes_sockets()
        if (hindrance := await self._try_a_command(forks=True)) is None:
            self._forks = True
        elif cause := await self._try_a_command(forks=False):
            return cause
        else:
            self._forks = False
            logging.getLogger(__name__).info("Each command's sandbox is built anew, since: %s", hindrance)
        return None

    async def _try_a_command(self, forks: bool) -> str | None:
        async def never_asks(need: Need) -> Request:
            raise AssertionError(need)

        folder = self.paths.data / ".probe"
        agent, said = Agent("probe", ".probe", folder, AgentSettings()), list[bytes]()
        command = Command("true", _PROBE_SECONDS, lambda: agent, said.append, never_asks, _ignore, _ignore)
        try:
            for guarded in (".clai", ".git/hooks"):
                (folder / guarded).mkdir(parents=True, exist_ok=True)
            with anyio.fail_after(_PROBE_SECONDS):
                ended = await self._run(agent, command, forks, is_probe=True)
        except (StartFailed, OSError) as error:
            return str(error) or "it does not start"
        finally:
            shutil.rmtree(folder, ignore_errors=True)
        return None if ended.code == 0 else b"".join(said).decode(errors="replace").strip() or "bash failed"

    async def _run(self, agent: Agent, command: Command, forks: bool, is_probe: bool) -> Exit:
        try:
            if is_contained(agent):
                return await self._run_contained(agent, command, forks, is_probe)
            return await self._run_watched(agent, command)
        except OSError as error:
            raise StartFailed(str(error)) from error

    async def _run_watched(self, agent: Agent, command: Command) -> Exit:
        access = await self.access(agent, to_write=agent.settings.sandbox)
        for folder in (access.home, access.tmp):
            os.makedirs(folder, mode=0o700, exist_ok=True)
        wrapper = []
        if agent.settings.sandbox:
            wrapper = seatbelt.command_line(access, agent.settings.network == "host")
            if agent.settings.network == "allowlist":
                command.notice(seatbelt.NO_ALLOWLIST)
        return await self._attend(watched_cell(wrapper, access.folder), agent, access, command)

    async def _run_contained(self, agent: Agent, command: Command, forks: bool, is_probe: bool) -> Exit:
        with anyio.CancelScope(shield=True):  # placeholders, once held, must be released
            access, layout, git = await anyio.to_thread.run_sync(
                self._survey, agent, self.workspace_folders()
            )
        try:
            for notice in layout.notices:
                command.notice(notice)
            recipe, owner = self._recipe(agent, layout), (agent.workspace, agent.name)
            nursery = await self.spares.take(owner, recipe)
            keep = not (is_probe or layout.placeholders) and self.spares.has_room(owner)
            pays = keep or len(recipe.mounts) > _FEW_MOUNTS
            if not nursery and forks and (pays or is_probe or self._own_sockets):
                nursery = Nursery(self.program, recipe, self.placeholders, self._own_sockets)
            if not nursery:
                return await self._attend(self._make(recipe), agent, access, command, recipe.ports, git)
            try:
                return await self._attend(await nursery.cell(), agent, access, command, recipe.ports, git)
            finally:
                if keep and self.spares.has_room(owner) and nursery.fork_next():
                    self.spares.put(owner, nursery)
                else:
                    await nursery.aclose()
        finally:
            with anyio.CancelScope(shield=True):
                for undone in await anyio.to_thread.run_sync(self._clean_up, layout, git):
                    command.refused(undone)

    async def _attend(
        self,
        cell: Cell,
        agent: Agent,
        access: Access,
        command: Command,
        ports: tuple[int, ...] = (),
        git: GitWatch | None = None,
    ) -> Exit:
        watching = ExitStack()
        try:
            watching.enter_context(self.policy.instructions.watch(access.workspaces, command.refused))
            for notice in access.notices:
                command.notice(notice)
            environment = self._environment(agent, access, command) | (
                proxy_environment(ports[0]) if ports else {}
            )
            await cell.ready()
            for port in set(ports) - set(cell.listeners):
                command.notice(
                    f"localhost:{port} is not forwarded: the sandbox cannot open a port below 1024."
                )
            await cell.start(self._shell, ["bash", "-c", command.text], environment)
            return await Supervision(cell, command, git).until_exit(ports[0] if ports else None)
        finally:
            with watching:
                await cell.aclose()

    def _survey(self, agent: Agent, folders: Collection[Path]) -> tuple[Access, Layout, GitWatch]:
        access = self.policy.access(agent, folders)
        (self.paths.scratch(agent.workspace) / "shm").mkdir(mode=0o700, parents=True, exist_ok=True)
        return access, lay_out(access, self.placeholders), GitWatch(access)

    def _clean_up(self, layout: Layout, git: GitWatch) -> list[str]:
        self.placeholders.release(layout.placeholders)
        return git.finish(self.policy.repositories)

    def _recipe(self, agent: Agent, layout: Layout) -> Recipe:
        ports = proxy_ports(agent.settings)
        shared_memory = str(self.paths.scratch(agent.workspace) / "shm")
        return Recipe(
            layout.mounts, str(agent.folder), shared_memory, agent.settings.network == "host", ports
        )

    def _make(self, recipe: Recipe) -> Cell:
        with ExitStack() as stack:
            wrapper, inherited = bubblewrap.command_line(
                self.program, recipe.mounts, recipe.folder, recipe.shared_memory, recipe.host_network, stack
            )
            return contained_cell(wrapper, inherited, recipe.ports)

    def _environment(self, agent: Agent, access: Access, command: Command) -> dict[str, str]:
        environment = base_environment(access.home, access.tmp)
        given = [(name, os.environ.get(name)) for name in agent.settings.env]
        for name, value in [*given, *((name, self._secret(name)) for name in agent.settings.secrets)]:
            if value is None:
                command.notice(f"{name} is given to {agent.name}, but the runtime has no value for it.")
            else:
                environment[name] = value
        return environment


def proxy_ports(settings: AgentSettings) -> tuple[int, ...]:
    """The ports to open inside the sandbox, the proxy's first."""
    if settings.network != "allowlist":
        return ()
    forwarded = forwarded_ports(settings)
    return next(port for port in count(_FIRST_PROXY_PORT) if port not in forwarded), *forwarded


def base_environment(home: str, tmp: str) -> dict[str, str]:
    environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    environment |= {"PATH": os.pathsep.join(search_path()), "HOME": home, "TERM": "dumb"}
    return environment if tmp == "/tmp" else environment | {"TMPDIR": tmp}


def is_contained(agent: Agent) -> bool:
    return agent.settings.sandbox and sys.platform != "darwin"


def _ignore(_: str) -> None:
    pass
