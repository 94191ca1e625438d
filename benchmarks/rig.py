"""A throwaway clai with its mock model and terminal, and readings of its processes."""

import fcntl
import json
import resource
import subprocess
import sys
import time
import uuid
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from clai_tui.client.connection import Client
from clai_tui.config.paths import Paths
from clai_tui.protocol import commands
from clai_tui.protocol.errors import Unavailable

CLAI = str(Path(sys.executable).with_name("clai"))
PATIENCE = 120
FORMATS = {"openai": "Chat Completions", "openai-responses": "Responses", "anthropic": "Anthropic"}


class Failed(Exception):
    """clai did not do the work, so there is no figure."""


class Detail(tuple):
    """A row that only `--all` prints."""


def until(check, what, every=0.01):
    deadline = time.monotonic() + PATIENCE
    while not (value := check()):
        if time.monotonic() > deadline:
            raise Failed(f"gave up waiting for {what}")
        time.sleep(every)
    return value


def directive(kind, size, rate=0):
    """A tag, and the prompt that makes the mock model answer this way."""
    tag = uuid.uuid4().hex[:8]
    return tag, f"MOCK:{kind}:{size}:{rate}:{tag}"


def cpu_seconds(*processes):
    """Of these processes and their ended children. Linux's CPU clock is finer than the ticks in /proc."""
    own = sum(time.clock_gettime(~process.pid << 3 | 2) for process in processes)
    return own + sum(sum(process.cpu_times()[2:4]) for process in processes)


def megabytes(process):
    """PSS, descendants included."""
    total = 0
    for member in (process, *process.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            total += member.memory_full_info().pss
    return total / 2**20


def settle(*processes):
    """Wait until they use under 5% of a core."""

    def quiet():
        before = cpu_seconds(*processes)
        time.sleep(0.4)
        return cpu_seconds(*processes) - before < 0.02

    until(quiet, "the processes to go idle")


class Rig:
    def __init__(self, root, model_port, kind):
        self._root, self._model_port = root, model_port
        self.paths = Paths.under(root / "clai")
        self.paths.create()
        self.client = Client(self.paths)
        self.env = {"HOME": str(root), "CLAI_HOME": str(self.paths.config), "MOCK_KEY": "dummy"}
        self.env |= {"CLAI_NO_DEFAULT_SKILLS": "1", "HF_HUB_OFFLINE": "1"}
        self.env |= {"PATH": "/usr/local/bin:/usr/bin:/bin", "LANG": "C.UTF-8", "TZ": "UTC"}
        url = f"http://127.0.0.1:{model_port}" + ("" if kind == "anthropic" else "/v1")
        self.paths.config_file.write_text(
            f'default_model = "mock:mock"\n[providers.mock]\nkind = "{kind}"\nbase_url = "{url}"\n'
            'api_key_env = "MOCK_KEY"\nmax_concurrent = 512\n'
        )

    def workspaces(self, count, toml=""):
        names = [f"bench{number:04}" for number in range(count)]
        for name in names:
            file = self.paths.workspace_file(name)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(toml)
        return names

    @property
    def runtime(self):
        return psutil.Process(self.client.call(commands.Hello()).pid)

    def clai(self, *arguments):
        """The command's output, wall seconds and CPU seconds."""
        cpu, started = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.monotonic()
        done = subprocess.run(
            [CLAI, *arguments], env=self.env, cwd=self._root, input="", capture_output=True, text=True
        )
        wall = time.monotonic() - started
        if done.returncode:
            raise Failed(f"clai {arguments[0]}: {done.stderr[-500:]}")
        return done.stdout, wall, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - cpu

    def prompt(self, chunks=20):
        """Wall seconds and the client's CPU seconds for one `clai run`."""
        tag, prompt = directive("text", chunks)
        output, wall, cpu = self.clai("run", "--new", prompt)
        if f"ZZEND{tag}" not in output:
            raise Failed("the reply is incomplete")
        return wall, cpu

    def warm_up(self):
        """Start the runtime, have it answer once, and return it when it is idle."""
        self.prompt()
        settle(runtime := self.runtime)
        return runtime

    def requests(self, tag):
        connection = HTTPConnection("127.0.0.1", self._model_port)
        connection.request("GET", f"/log?tag={tag}")
        with connection.getresponse() as response:
            return json.load(response)

    def tmux(self, *arguments):
        command = ["tmux", "-S", self._root / "tmux", "-u", "-f", "/dev/null", *arguments]
        return subprocess.run(command, env=self.env, capture_output=True, text=True).stdout

    @contextmanager
    def ui(self):
        """Launch `clai` in a 120 x 40 pane; yields its process and when it was launched."""
        self.tmux("new-session", "-d", "-s", "keep", "sleep", "600")
        started = time.monotonic()
        size = ("-x", "120", "-y", "40")
        pid = self.tmux("new-session", "-d", "-s", "ui", *size, "-PF", "#{pane_pid}", "env", CLAI)
        try:
            yield psutil.Process(int(pid)), started
        finally:
            self.tmux("kill-session", "-t", "ui")

    def keys(self, *keys):
        self.tmux("send-keys", "-t", "ui", *keys)

    def see(self, text, every=0.01):
        until(lambda: text in self.tmux("capture-pane", "-p", "-t", "ui"), f"{text!r} on the screen", every)

    def close(self):
        self.tmux("kill-server")
        with suppress(Unavailable):
            self.runtime.kill()
            with open(self.paths.lock) as lock:  # the home may be used again
                fcntl.flock(lock, fcntl.LOCK_EX)


@contextmanager
def rig(kind="openai", root=None):
    with ExitStack() as stack:
        temporary = partial(TemporaryDirectory, prefix="clai-bench", ignore_cleanup_errors=True)
        root = root or Path(stack.enter_context(temporary()))
        program = Path(__file__).with_name("mock_model.py")
        model = stack.enter_context(subprocess.Popen([sys.executable, program], stdout=subprocess.PIPE))
        stack.callback(model.kill)
        made = Rig(root, int(model.stdout.readline()), kind)
        stack.callback(made.close)
        yield made
