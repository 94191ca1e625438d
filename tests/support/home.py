"""A real clai in a temporary home, with an empty environment."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from clai_tui.client.connection import Client
from clai_tui.config.paths import Paths
from clai_tui.protocol import commands
from clai_tui.protocol.errors import Unavailable
from tests.support.forking import fork_runtime

CLAI = Path(sys.executable).with_name("clai")
PATIENCE = 60


def until(check, what="the condition"):
    """Poll until `check` returns something true, and return that."""
    deadline = time.monotonic() + PATIENCE
    while not (value := check()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.01)
    return value


class Home:
    def __init__(self, root, model):
        self.root = root
        self.model = model
        self.user_home = root / "user"
        self.user_home.mkdir()
        self.paths = Paths.under(root / "clai")
        self.paths.create()
        self.env = {
            "HOME": str(self.user_home),
            "CLAI_HOME": str(self.paths.config),
            "PATH": "/usr/local/bin:/usr/bin:/bin",
            "LANG": "C.UTF-8",
            "TZ": "UTC",
            "CLAI_NO_LOCAL_DISCOVERY": "1",
            "CLAI_NO_DEFAULT_SKILLS": "1",
            "HF_HUB_OFFLINE": "1",
        }
        self.client = Client(self.paths)
        self._runtime = None
        self.configure()

    def configure(self, top="", provider="", tables=""):
        """Write config.toml: the scripted model, plus top-level keys, keys of its provider, and tables."""
        self.paths.config_file.write_text(
            f'default_model = "local:scripted"\n{top}\n'
            f'[providers.local]\nkind = "openai"\nbase_url = "{self.model.url}"\n{provider}\n{tables}\n'
        )

    def workspace(self, name="work", toml=""):
        """Write a workspace by hand and return its folder."""
        file = self.paths.workspace_file(name)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(toml)
        return self.paths.workspaces / name

    def library_agent(self, name, toml=""):
        self.paths.agent_file(name).write_text(toml)

    def start(self):
        self._runtime = fork_runtime(self.env, self.root)
        until(lambda: self.pid or not self._runtime.is_alive(), "the runtime")
        assert self.pid, "the runtime did not start"
        return self

    @property
    def pid(self):
        with suppress(Unavailable):
            return self.client.call(commands.Hello()).pid
        return None

    def kill(self):
        """`kill -9` this home's runtime, whoever started it."""
        if pid := self.pid:
            with suppress(psutil.NoSuchProcess, ProcessLookupError):
                process = psutil.Process(pid)
                os.kill(pid, signal.SIGKILL)
                until(lambda: process.status() == psutil.STATUS_ZOMBIE and process.num_threads() == 1)
        if self._runtime:
            self._runtime.kill()
            self._runtime.join()

    def exit_code(self):
        """Of the runtime that `start` started, once it has ended."""
        self._runtime.join(PATIENCE)
        return self._runtime.exitcode

    def call(self, command):
        return self.client.call(command)

    def begin(self, prompt="go", workspace="work", **options):
        return self.call(commands.StartRun(prompt, workspace, **options))

    def wait(self, run):
        """The run's transcript once it has ended."""
        return until(lambda: (shown := self.show(run)).finished and shown, f"run {run.id} to end")

    def show(self, run):
        return self.call(commands.ShowRun(run.id))

    def run(self, prompt="go", workspace="work", **options):
        return self.wait(self.begin(prompt, workspace, **options))

    def request(self):
        """The oldest request, once there is one."""
        return until(lambda: self.call(commands.ListRequests()), "a request")[0]

    def decide(self, request, decision="approve", **options):
        return self.call(commands.Decide(request.id, decision, "test", **options))

    def card(self, name="work"):
        return next((card for card in self.call(commands.ListWorkspaces()) if card.name == name), None)

    def clai(self, *arguments, code=0, stdin=""):
        """Run the real command line."""
        done = subprocess.run(
            [CLAI, *map(str, arguments)],
            env=self.env,
            cwd=self.root,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
        assert done.returncode == code, done.stdout + done.stderr
        return done

    def json(self, *arguments, code=0):
        return json.loads(self.clai(*arguments, "--json", code=code).stdout)


def results(transcript):
    """The text of each tool result, in order."""
    return [result.text for message in transcript.messages for result in message.results]
