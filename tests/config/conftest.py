import os
import shutil
import subprocess
from functools import cached_property

import pytest

from clai_tui.config import watched_file
from clai_tui.config.live import LiveConfig
from clai_tui.config.paths import Paths
from clai_tui.protocol.commands import SettingsFile


class Files:
    """A home's settings files, written as by hand, with no runtime."""

    def __init__(self, root, monkeypatch):
        self.root = root
        self.paths = Paths.under(root / "clai")
        self.paths.create()
        self.paths.config_file.write_text('[providers.local]\nkind = "openai"\nbase_url = "localhost:1"\n')
        self.heard = []
        self._monkeypatch = monkeypatch
        # However slow the machine, a save lasts until `let_time_pass`.
        monkeypatch.setattr(watched_file, "SAVE_SECONDS", 3600)

    @cached_property
    def config(self):
        config = LiveConfig(self.paths)
        config.listeners.append(self.heard.append)
        return config

    def restart(self):
        self.__dict__.pop("config", None)
        return self.config

    def let_time_pass(self):
        self._monkeypatch.setattr(watched_file, "SAVE_SECONDS", 0)

    def write(self, text="", name="work"):
        file = self.paths.workspace_file(name)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text.encode() if isinstance(text, str) else text)
        return file

    def workspace(self, name="work"):
        return self.config.workspace(name)

    def edit(self, *changes, name="work"):
        self.config.edit(SettingsFile("workspace", name), changes)

    def link(self, text=None, name="work"):
        folder = self.root / f"adopted-{name}"
        folder.mkdir()
        (self.paths.workspaces / name).symlink_to(folder)
        if text is not None:
            self.write(text, name)
        return folder


@pytest.fixture
def files(tmp_path, monkeypatch):
    return Files(tmp_path.resolve(), monkeypatch)


@pytest.fixture
def git(tmp_path):
    program = shutil.which("git") or pytest.skip("git is not installed")
    env = {"HOME": str(tmp_path), "PATH": os.defpath, "GIT_CONFIG_NOSYSTEM": "1"}
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]

    def run(folder, *arguments):
        subprocess.run([program, *identity, *arguments], cwd=folder, env=env, check=True, capture_output=True)

    return run
