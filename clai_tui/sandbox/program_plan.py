"""What a long-lived program may reach, and where its code may come from. All of it blocks on the disk."""

import os
import shutil
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from msgspec import Struct, structs

from clai_tui.config.agents import Agent
from clai_tui.config.models.agent import AgentSettings
from clai_tui.config.paths import SETTINGS_FOLDER, Paths
from clai_tui.sandbox.access import Access, Guard, Level, Rule, nearest
from clai_tui.sandbox.cell import StartFailed
from clai_tui.sandbox.pathwalk import is_within, resolve
from clai_tui.sandbox.policy import Policy
from clai_tui.sandbox.toolchains import is_system, needed_by, search_path

_OWN_CODE = Guard(Level.READ, "the program's own code")


class Program(Struct, frozen=True, kw_only=True):
    name: str
    """Names its private folder, which is kept between starts."""
    arguments: tuple[str, ...]
    environment: Mapping[str, str] = {}
    rights: AgentSettings = AgentSettings()
    """Its `read`, `write`, `network`, `allow_hosts`, `sandbox` and limits."""
    code: tuple[str, ...] = ()
    """What it loads besides its executable. It may read these, and no agent may write them."""
    works_for: Agent | None = None
    """It starts in this agent's folder, and all that it ever writes is held to a command's rules."""
    local_port: int | None = None
    """A port of the host's loopback that it reaches whatever its `network`."""


class ProgramPlan:
    def __init__(
        self, program: Program, paths: Paths, policy: Policy, folders: Collection[Path], written: list[str]
    ) -> None:
        """`folders` are the workspaces', `written` is where else agents write. Raises `StartFailed`."""
        self._paths = paths
        self._policy = policy
        self._workspaces = [str(folder) for folder in folders]
        self._written = {os.path.realpath(path) for path in written}
        owner = f".{program.name}"  # no workspace's name starts with a dot
        self.scratch = Path(os.path.realpath(paths.scratch(owner)))
        folder = self.scratch / "work"
        (folder / SETTINGS_FOLDER).mkdir(mode=0o700, parents=True, exist_ok=True)
        bare = Agent("program", owner, folder, AgentSettings())
        self._guards = policy.access(bare, folders, to_write=False).guards

        self.search_path = os.pathsep.join(path for path in search_path() if not self._agents_write(path))
        self.executable = self._find(program)
        code = [self.executable, *program.code]
        if loose := next(filter(self._agents_write, code), None):
            raise StartFailed(
                f"it would load {loose}, which an agent can change. Move that out of every workspace and "
                "write grant"
            )
        self._code = [os.path.realpath(path) for path in (*self._installation(), *program.code)]
        rights = program.rights
        read = [*rights.read, *self._installation(), *program.code]
        self.notices = [
            f"{path} is skipped: clai's own files are out of reach."
            for path in (*read, *rights.write)
            if self._is_clais(path)
        ]
        settings = structs.replace(
            rights,
            read=tuple(path for path in read if not self._is_clais(path)),
            write=tuple(path for path in rights.write if not self._is_clais(path)),
        )
        self.agent = structs.replace(bare, settings=settings)

    def access(self, folders: Collection[Path]) -> Access:
        access = self._policy.access(self.agent, folders, to_write=self.agent.settings.sandbox)
        fixed = {
            path: Rule(Level.READ, _OWN_CODE)
            for path in self._code
            if access.rule(path).on_host is Level.WRITE
        }
        return structs.replace(access, rules=dict(sorted((access.rules | fixed).items())))

    def _find(self, program: Program) -> str:
        typed, path = program.arguments[0], program.environment.get("PATH", self.search_path)
        if "/" in typed and not os.path.isabs(typed):
            raise StartFailed(f"{typed} is a relative path. Give the whole one")
        found = shutil.which(typed, path=path) or shutil.which(typed, path=os.pathsep.join(search_path()))
        if not found:
            raise StartFailed(f"{typed} is not " + ("a program" if "/" in typed else "on the runtime's PATH"))
        return os.path.abspath(found)

    def _installation(self) -> Iterator[str]:
        """The executable, and what a virtual environment or a toolchain keeps beside it."""
        for file in {self.executable, os.path.realpath(self.executable)}:
            if not is_system(file, self._policy.home):
                folder = os.path.dirname(file)
                beside = needed_by(folder, self._policy.home) if folder.endswith("/bin") else ()
                yield from filter(os.path.exists, (file, *beside))

    def _agents_write(self, path: str) -> bool:
        resolved, links = resolve(path)
        for step in (resolved, *links):
            if any(is_within(step, folder) for folder in self._workspaces):
                return True
            # A broad grant stops at what is guarded below it, and at /tmp.
            stop = nearest({"/tmp": None, **self._guards}, step) or "/"
            if any(is_within(step, grant) and is_within(grant, stop) for grant in self._written):
                return True
        return False

    def _is_clais(self, typed: str) -> bool:
        path = os.path.realpath(self._policy.absolute(typed, "/"))
        if any(is_within(path, folder) for folder in self._workspaces):
            return False
        return any(is_within(path, str(own)) for own in (self._paths.config, self._paths.data))
