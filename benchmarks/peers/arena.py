"""One contestant's home, model, terminal and processes.

The harness is process 1 of a PID namespace. Every other process there, except the model and tmux, is the
contestant's, and orphans stay uncollected, so none of its CPU time or memory escapes the count.
"""

import asyncio
import ctypes
import fcntl
import json
import os
import re
import socket
import struct
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from threading import Timer
from urllib.request import urlopen

import psutil

from benchmarks.peers.contestants import PEERS
from benchmarks.rig import PATIENCE, Failed, cpu_seconds, until

PATH = f"{PEERS}/node/bin:/usr/bin:/bin"
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 1
_PR_CAP_AMBIENT, _CLEAR_ALL = 47, 4


def isolated(command):
    """`command` in network and PID namespaces of its own. When it ends, so does all that it started."""
    user = ["--map-current-user", "--keep-caps"] if os.getuid() else []
    unshare = ["unshare", *user, "--net", "--pid", "--kill-child", "--mount-proc"]
    return ["setpriv", "--pdeathsig", "KILL", *unshare, *command]


class Arena:
    def __init__(self, home, make_contestant, cap):
        if os.getpid() != 1:
            raise RuntimeError("An arena ends every process that it sees, so it must be `isolated`.")
        with socket.socket() as any_socket:
            fcntl.ioctl(any_socket, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
        # An ordinary user was lent capabilities for that. The contestant must not inherit them.
        ctypes.CDLL(None).prctl(_PR_CAP_AMBIENT, _CLEAR_ALL, 0, 0, 0)
        model = subprocess.Popen([sys.executable, "-m", "benchmarks.peers.model"], stdout=subprocess.PIPE)
        self._model, self._model_url = model, f"http://127.0.0.1:{int(model.stdout.readline())}"
        self._home, self._work, self._collected = home, home / "work", 0
        self.daemon = None
        self.contestant = make_contestant(home, self._model_url, cap)
        env = {"HOME": home, "TMPDIR": home / "tmp", "PATH": PATH, "LANG": "C.UTF-8", "SHELL": "/bin/bash"}
        self._env = {name: str(value) for name, value in (env | self.contestant.env).items()}
        (home / "tmp").mkdir()
        subprocess.run(["git", "init", "-q", self._work], check=True, capture_output=True)
        for name, content in self.contestant.files.items():
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).write_text(content if isinstance(content, str) else json.dumps(content))
        tmux = self._tmux("new-session", "-dPF", "#{pid} #{pane_pid}", "sleep", "infinity")
        self._harness = {1, model.pid, *map(int, tmux.split())}

    def requests(self, tag):
        with urlopen(f"{self._model_url}/log?tag={tag}") as response:
            return json.load(response)

    def _processes(self):
        return [process for process in psutil.process_iter() if process.pid not in self._harness]

    def cpu(self):
        while True:
            # Time moves to a parent when it collects a child, so start again if one goes meanwhile.
            with suppress(OSError, psutil.NoSuchProcess):
                return self._collected + cpu_seconds(*self._processes())

    def megabytes(self):
        total = 0
        for process in self._processes():
            with suppress(psutil.NoSuchProcess):
                total += process.memory_full_info().pss
        return total / 2**20

    def settle(self, seconds=20):
        """Wait, at most this long, for under a tenth of a core. Returns the CPU time before that lull."""
        deadline = time.monotonic() + seconds
        while True:
            before = self.cpu()
            time.sleep(0.5)
            if self.cpu() - before < 0.05 or time.monotonic() > deadline:
                return before

    def clear(self):
        self.daemon = None
        while processes := self._processes():
            for process in processes:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            psutil.wait_procs(processes, timeout=0.1)

    def _start(self, command, output):
        return subprocess.Popen(
            list(map(str, command)),
            env=self._env | {"TERM": "dumb"},
            cwd=self._work,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )

    def run(self, command):
        """Its output and wall seconds."""
        log = self._home / "command.log"
        with log.open("w") as output:
            started, process = time.monotonic(), self._start(command, output)
        (watchdog := Timer(PATIENCE, process.kill)).start()
        _, status, usage = os.wait4(process.pid, 0)
        wall, process.returncode = time.monotonic() - started, os.waitstatus_to_exitcode(status)
        watchdog.cancel()
        self._collected += usage.ru_utime + usage.ru_stime
        if process.returncode:
            raise Failed(f"exit code {process.returncode} after {wall:.0f} s: {log.read_text()[-500:]}")
        return log.read_text(), wall

    def start_daemon(self):
        with (self._home / "daemon.log").open("w") as output:
            self.daemon = self._start(self.contestant.daemon, output)
        self.await_daemon()
        self.contestant.prepare()

    def await_daemon(self):
        def answers():
            if self.daemon.poll() is not None:
                raise Failed(f"the daemon ended: {(self._home / 'daemon.log').read_text()[-500:]}")
            return self.contestant.is_up()

        until(answers, "the daemon", every=0.1)

    def converse(self, prompts, seconds=PATIENCE):
        """Through the daemon's API: the replies, wall seconds and peak megabytes."""

        async def timed():
            started = time.monotonic()
            return await self.contestant.converse(prompts), time.monotonic() - started

        async def watched():
            peak, task = 0, asyncio.create_task(asyncio.wait_for(timed(), seconds))
            while not task.done():
                await asyncio.wait([task], timeout=0.5)
                peak = max(peak, await asyncio.to_thread(self.megabytes))
            return *task.result(), peak

        return asyncio.run(watched())

    def _tmux(self, *arguments):
        command = ["tmux", "-S", self._home / "tmux", "-u", "-f", "/dev/null", *arguments]
        return subprocess.run(command, env=self._env, cwd=self._work, capture_output=True, text=True).stdout

    @contextmanager
    def screen(self, command):
        """Run `command` in a 120 x 40 pane; yields when it was launched."""
        started = time.monotonic()
        pid = self._tmux("new-session", "-dPF", "#{pane_pid}", "-s", "ui", "-x120", "-y40", "env", *command)
        try:
            yield started
        except Failed as error:
            raise Failed(f"{error}; the screen:\n{self._shown().strip()}") from error
        finally:
            self._tmux("kill-session", "-t", "ui")
            with suppress(psutil.Error):
                for process in psutil.wait_procs([psutil.Process(int(pid))], timeout=2)[1]:
                    process.kill()

    def _shown(self):
        return self._tmux("capture-pane", "-p", "-t", "ui")

    def keys(self, *keys):
        self._tmux("send-keys", "-t", "ui", *keys)

    def see(self, pattern, every=0.005):
        until(lambda: re.search(pattern, self._shown()), f"{pattern!r} on the screen", every)

    def first_use(self, started, drawn, to_input=()):
        """Seconds until the screen is `drawn`, and until it shows what is then typed."""
        self.see(drawn)
        figures = {"launch": time.monotonic() - started}
        self.keys(*to_input, "qzq")
        self.see("qzq")
        figures["typing"] = time.monotonic() - started
        self.keys(*["BSpace"] * 3)
        return figures
