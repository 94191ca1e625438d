"""A first start looks for model servers, so it is tried where only our own can be found."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests.support.home import Home
from tests.support.model import Model
from tests.support.tmux import Terminal


def test_a_first_start_finds_a_local_server_and_reaches_a_reply(tmp_path):
    private_network = ["bwrap", "--dev-bind", "/", "/", "--unshare-net", "--die-with-parent"]
    command = [*private_network, sys.executable, "-m", "tests.ui.test_first_start", tmp_path]
    env = {"PATH": os.environ["PATH"]}
    done = subprocess.run(command, cwd=Path(__file__).parents[2], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def first_start(root):
    with OllamaStandIn() as model:
        home = Home(root, model)
        home.paths.config_file.unlink()
        del home.env["CLAI_NO_LOCAL_DISCOVERY"]
        home.env["PATH"] = str(only_programs(root / "bin", "bwrap", "tmux", "env", "sh", "bash"))
        model.on("hello there", "Hello yourself.")
        try:
            with Terminal(home, size=(80, 24)) as terminal:
                terminal.sees("Welcome to clai", "Ollama", "✓")
                terminal.press("Enter")
                terminal.sees("Default model", "scripted")
                terminal.press("Enter")
                terminal.sees("New workspace")
                terminal.fill("first", "", "")
                terminal.sees("Nothing has run yet")
                terminal.fill("", "hello there")
                terminal.sees("Hello yourself.")
        finally:
            home.kill()
    assert 'default_model = "ollama:scripted"' in home.paths.config_file.read_text()


def only_programs(folder, *names):
    """A PATH with no coding CLI that the machine may have."""
    folder.mkdir()
    for name in names:
        (folder / name).symlink_to(shutil.which(name))
    return folder


class OllamaStandIn(Model):
    def server_bind(self):
        self.server_address = ("127.0.0.1", 11434)
        super().server_bind()


if __name__ == "__main__":
    first_start(Path(sys.argv[1]))
