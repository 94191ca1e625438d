"""A home with every feature at work, on a clock that can be stepped and a disk that can be filled."""

import os
import resource
import sqlite3
from contextlib import closing, contextmanager, suppress
from datetime import timedelta
from functools import partial

import psutil

from clai_tui.runtime.clock import Clock
from tests.soak.cast import STALL_SECONDS
from tests.support import mcp_server
from tests.support.forking import fork_runtime
from tests.support.home import PATIENCE, Home, until
from tests.support.streams import KINDS

WORKSPACES = ("north", "south", "west")
MODELS = tuple(f"{kind}-api:scripted" for kind in KINDS)
SCHEDULES = ("agent", "command", "pipeline")


class SteppedClock(Clock):
    """The offset is a file's time, which can be set on a full disk."""

    def __init__(self, file):
        self._file = file

    def now(self):
        return super().now() + timedelta(seconds=self._file.stat().st_mtime)

    def step(self, seconds):
        os.utime(self._file, (0, max(0, self._file.stat().st_mtime + seconds)))


def _use_clock(file):
    from clai_tui.server import main

    main.Clock = partial(SteppedClock, file)


class Rig(Home):
    def __init__(self, root, model, effects, own_disk):
        """With `own_disk`, `root` is a small file system that may really be filled."""
        super().__init__(root, model)
        self.effects, self.own_disk = effects, own_disk
        (root / "clock").touch()
        os.utime(root / "clock", (0, 0))
        self.clock = SteppedClock(root / "clock")
        self.library_agent("worker", self._rights())
        self.write_config()
        for name in WORKSPACES:
            self.write_workspace(name)

    def _rights(self):
        return f'shell = "ask"\nask = ["uname"]\nwrite = ["{self.effects.parent}"]\n'

    def write_config(self, edition=0):
        providers = "".join(
            f'[providers.{kind}-api]\nkind = "{kind}"\nbase_url = "{self.model.url}"\n'
            f'context_window = 12000\nstall_timeout = "{STALL_SECONDS}s"\n'
            f'first_token_timeout = "30s"\nmax_concurrent = {8 + edition % 3}\napi_key_env = "DUMMY_KEY"\n'
            for kind in KINDS
        )
        steps = "".join(
            f'[[pipelines.chain]]\nagent = "{agent}"\nmodel = "{model}"\nprompt = "play helper again."\n'
            for agent, model in zip(("main", "worker", "main"), MODELS, strict=True)
        )
        extra = f'write = ["{self.effects.parent}"]\nenv.EDITION = "{edition % 2}"'
        self.env["DUMMY_KEY"] = "dummy-key-for-the-soak"
        self.configure(tables=providers + steps + mcp_server.table(extra=extra))

    def write_workspace(self, name, edition=0):
        text = f'title = "Edition {edition}"\nmcp = ["mock"]\n[budget]\nday_tokens = inf\n'
        text += f"[agent]\n{self._rights()}[team.worker]\n"
        work = {
            "agent": 'prompt = "play background again."',
            "command": 'command = "true"',
            "pipeline": 'pipeline = "chain"',
        }
        schedule = SCHEDULES[WORKSPACES.index(name)]
        self.workspace(name, f'{text}[schedules.{schedule}]\ncron = "* * * * *"\n{work[schedule]}\n')

    def start(self):
        self._runtime = fork_runtime(self.env, self.root, partial(_use_clock, self.root / "clock"))
        until(lambda: self.pid or not self._runtime.is_alive(), "the runtime")
        assert self.pid, "the runtime did not start"
        return self

    @property
    def process(self):
        return psutil.Process(self._runtime.pid)

    def empty_wal(self):
        """Or commits would go on fitting into it on a full disk."""
        with closing(sqlite3.connect(self.paths.database, timeout=PATIENCE)) as db:
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    @contextmanager
    def full_disk(self):
        if self.own_disk:
            with (self.root / "ballast").open("wb", buffering=0) as ballast, suppress(OSError):
                while ballast.write(bytes(1 << 20)):
                    pass
            yield
            (self.root / "ballast").unlink()
        else:
            self._limit_files(1)
            yield
            self._limit_files(resource.getrlimit(resource.RLIMIT_FSIZE)[0])

    def _limit_files(self, size):
        for process in (self.process, *self.process.children(recursive=True)):
            with suppress(psutil.Error):
                process.rlimit(psutil.RLIMIT_FSIZE, (size, resource.getrlimit(resource.RLIMIT_FSIZE)[1]))
