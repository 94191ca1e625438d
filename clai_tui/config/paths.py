"""Where things are."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec import Struct

SETTINGS_FOLDER = ".clai"
_LONGEST_SOCKET_PATH = 100


class Paths(Struct, frozen=True):
    config: Path
    data: Path
    state: Path
    """Private to the user. Unlike the per-login runtime folder, it outlasts a logout."""

    @classmethod
    def under(cls, home: Path) -> Paths:
        home = home.expanduser().resolve()
        return cls(home, home, home / "state")

    @classmethod
    def from_environment(cls) -> Paths:
        if home := os.environ.get("CLAI_HOME"):
            return cls.under(Path(home))
        from platformdirs import PlatformDirs

        # Not "clai", which belongs to other programs of that name.
        dirs = PlatformDirs("clai-tui", appauthor=False)
        state = dirs.user_state_path.resolve() / "state"
        return cls(dirs.user_config_path.resolve(), dirs.user_data_path.resolve(), state)

    @property
    def config_file(self) -> Path:
        return self.config / "config.toml"

    @property
    def agents(self) -> Path:
        return self.config / "agents"

    @property
    def workspaces(self) -> Path:
        """One folder for each workspace, or a link to an adopted folder."""
        return self.data / "workspaces"

    @property
    def trash(self) -> Path:
        return self.data / "trash"

    @property
    def database(self) -> Path:
        return self.state / "clai.db"

    @property
    def lock(self) -> Path:
        return self.state / "runtime.lock"

    @property
    def socket(self) -> Path:
        return self.state / "runtime.sock"

    @property
    def log(self) -> Path:
        return self.state / "runtime.log"

    def agent_file(self, name: str) -> Path:
        return self.agents / f"{name}.toml"

    def workspace_file(self, name: str) -> Path:
        return Path(f"{self.workspaces}/{name}/{SETTINGS_FOLDER}/workspace.toml")

    def scratch(self, workspace: str) -> Path:
        """Holds the workspace's private /tmp."""
        return self.state / "scratch" / workspace

    def create(self) -> None:
        for folder in (self.config, self.data, self.state, self.agents, self.workspaces):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.state.chmod(0o700)

    @contextmanager
    def socket_address(self) -> Iterator[str]:
        """A name for the socket that `bind` and `connect` accept, however long its path."""
        if len(os.fsencode(self.socket)) <= _LONGEST_SOCKET_PATH:
            yield str(self.socket)
            return
        from tempfile import TemporaryDirectory

        with TemporaryDirectory(dir="/tmp") as short:
            os.symlink(self.state, f"{short}/state")
            yield f"{short}/state/{self.socket.name}"
