"""What can be opened in a workspace, and the command line that does it."""

import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from clai_tui.client.connection import Client
from clai_tui.client.launch import with_home
from clai_tui.client.terminal.loaded import SHELL
from clai_tui.client.terminal.mounts import mount
from clai_tui.config.coding_clis import CODING_CLIS
from clai_tui.config.paths import Paths
from clai_tui.protocol.commands import GetSettings, ListAgents, ListWorkspaces, SettingsFile
from clai_tui.protocol.errors import NotFound, UsageError

_NAMES = {cli.command: kind for kind, cli in CODING_CLIS.items()} | {SHELL: SHELL}
_FINDS_CLAI = ("HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME")


@dataclass(frozen=True)
class Program:
    name: str
    """As `clai terminal` takes it."""
    kind: str
    title: str
    path: str


def clai_command(*arguments: str) -> list[str]:
    """With -P, Python imports nothing from the current folder, which is an agent's."""
    return [sys.executable, "-P", "-m", "clai_tui", *arguments]


def home_variables(paths: Paths) -> dict[str, str]:
    """All that another clai needs to find this home. None of it is secret."""
    return with_home(paths, {name: os.environ[name] for name in _FINDS_CLAI if name in os.environ})


class Opening:
    def __init__(self, client: Client, workspace: str) -> None:
        client.call(ListAgents(workspace))  # names the workspaces that there are
        folders = {card.name: Path(card.folder).resolve() for card in client.call(ListWorkspaces())}
        self.workspace = workspace
        self.folder = folders[workspace]
        self._paths = client.paths
        self._agents_folders = list(folders.values())
        self._providers = client.call(GetSettings(SettingsFile("config"), as_written=True)).get(
            "providers", {}
        )
        entries = os.environ.get("PATH", os.defpath).split(os.pathsep)
        self._search_path = os.pathsep.join(filter(self._is_out_of_reach, entries))

    def programs(self) -> list[Program]:
        return [program for name in _NAMES if (program := self._find(name))]

    def program(self, name: str) -> Program:
        aliases = {alias: cli.command for kind, cli in CODING_CLIS.items() for alias in (kind, cli.preset)}
        if (name := aliases.get(name, name)) not in _NAMES:
            raise UsageError(f'"{name}" is none of: {", ".join(_NAMES)}.')
        if not (program := self._find(name)):
            raise NotFound(f"{name} is not installed: it is not on PATH, outside the workspaces.")
        return program

    def command(self, program: Program) -> tuple[list[str], dict[str, str]]:
        """Its arguments and its whole environment, which is the user's own."""
        mounted = mount(
            program.kind,
            clai_command("mcp", "serve", "-w", self.workspace),
            home_variables(self._paths),
            self._paths.state / "terminal" / "mounts" / self.workspace,
        )
        ours = {"PATH": self._search_path, "PWD": str(self.folder), "CLAI_WORKSPACE": self.workspace}
        environment = with_home(self._paths, {**os.environ, **ours, **mounted.environment})
        return [program.path, *mounted.arguments], environment

    def _find(self, name: str) -> Program | None:
        if (kind := _NAMES[name]) == SHELL:
            title, commands = "Your shell", [os.environ.get("SHELL"), "/bin/sh"]
        else:
            configured = [p.get("command") for p in self._providers.values() if p.get("kind") == kind]
            title, commands = CODING_CLIS[kind].title, [name, *configured]
        found = (shutil.which(os.path.expanduser(c), path=self._search_path) for c in commands if c)
        return next((Program(name, kind, title, p) for p in found if p and self._is_out_of_reach(p)), None)

    def _is_out_of_reach(self, path: str) -> bool:
        """A relative entry of PATH would name the workspace, where an agent may have left a `git`."""
        forms = (Path(path), Path(os.path.realpath(path)))
        inside = any(form.is_relative_to(folder) for form in forms for folder in self._agents_folders)
        return os.path.isabs(path) and not inside
