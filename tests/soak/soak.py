"""Gives a runtime work and faults in a seeded order. How they interleave is up to the machine."""

import random
import socket
import subprocess
import sys
import time
from collections import Counter
from contextlib import ExitStack, contextmanager, suppress
from typing import NamedTuple

import psutil

from clai_tui.client.connection import Disconnected
from clai_tui.protocol import changes, chats, commands, pipelines, tasks
from clai_tui.protocol.errors import ClaiError
from tests.soak import audit
from tests.soak.cast import PLAYS, Cast
from tests.soak.rig import MODELS, WORKSPACES, Rig
from tests.support.home import PATIENCE, until

_MOST_GOING = 14


class Footprint(NamedTuple):
    processes: int
    descriptors: int
    megabytes: int


@contextmanager
def soaking(root, outside, seed, own_disk=False):
    """Effects are logged under `outside`, which neither an undo nor a full disk reaches."""
    (effects := outside / "effects.log").touch()
    with Cast(seed, effects) as cast:
        soak = Soak(Rig(root, cast, effects, own_disk), seed)
        try:
            soak.home.start()
            until(lambda: len(audit.schedules(soak.home)) == len(WORKSPACES), "the schedules")
            soak.began = soak.home.clock.now().timestamp()
            yield soak
        finally:
            soak.stalled.close()
            soak.home.kill()


class Soak:
    def __init__(self, home, seed):
        self.home = home
        self.random = random.Random(seed)
        self.counts = Counter()
        self.accepted = {}
        """Each run that the runtime acknowledged, with its prompt if it has one."""
        self.decisions = {}
        self.undone = []
        self.own_errors = []
        self.began = self.ended = None
        """Every slot between the two must have a record."""
        self.may_kill = True
        self.stalled = ExitStack()
        self._left_behind = []

    def round(self, fault):
        for _ in range(3):
            self.work()
        self.counts[fault.__name__] += 1
        fault()

    def mishaps(self):
        """The faults that a runtime lives through."""
        return [self.fill_disk, self.step_clock, self.edit_settings, self.kill_servers, self.bad_clients]

    def work(self):
        self.decide()
        if len([run for run in self.recent() if not run.finished]) < _MOST_GOING:
            self.prompt()
        others = [self.prompt, self.undo, self.steer, self.pipeline, self.compact, self.cancel]
        self.random.choices(others, weights=[4, 3, 3, 1, 1, 1])[0]()
        time.sleep(self.random.uniform(0, 0.25))

    def ask(self, command):
        """A refusal is an answer. An error in clai itself is kept, since a full disk may take no log."""
        try:
            reply = self.home.call(command)
        except ClaiError as error:
            self.counts[f"{type(command).__name__} refused"] += 1
            if isinstance(error, Disconnected) or "The details are in" in str(error):
                self.own_errors.append(f"{command} was answered with: {error}")
            return None
        self.counts[type(command).__name__] += 1
        return reply

    def recent(self):
        return self.home.call(commands.ListRuns(limit=40))

    def prompt(self):
        play = list(PLAYS)[(self.counts["prompts"] + 1) % len(PLAYS)]
        workspace, model = self.random.choice(WORKSPACES), self.random.choice([*MODELS, None, None])
        self._play(play, workspace, model, own_chat=self.random.random() < 0.5)

    def _play(self, play, workspace, model, own_chat):
        self.counts["prompts"] += 1
        text = f"play {play} job{self.counts['prompts']}."
        self._start(commands.StartRun(text, workspace, model, own_chat=own_chat), text)

    def pipeline(self):
        self._start(pipelines.StartPipeline("chain", "go", self.random.choice(WORKSPACES)))

    def compact(self):
        self._start(chats.CompactChat(workspace=self.random.choice(WORKSPACES)))

    def _start(self, command, text=None):
        if run := self.ask(command):
            self.accepted[run.id] = text

    def undo(self):
        last = self.ask(changes.LastChanges(self.random.choice(WORKSPACES)))
        if last and (undone := self.ask(changes.UndoRun(last.run))):
            self.undone += [(last.run, path) for path in undone.restored]

    def cancel(self):
        if going := [run for run in self.recent() if not run.finished]:
            self.ask(commands.CancelRun(self.random.choice(going).id))

    def steer(self):
        if helpers := self.home.call(commands.ListRuns(tasks=True, limit=3)):
            task = self.random.choice(helpers)
            self.counts["messages to tasks"] += 1
            text = f"And this: note{self.counts['messages to tasks']}."
            self._start((tasks.ReopenTask if task.finished else tasks.MessageTask)(task.id, text), text)

    def decide(self):
        for request in self.home.call(commands.ListRequests()):
            decision = self.random.choice(["approve", "approve", "deny"])
            if self.ask(commands.Decide(request.id, decision, "soak")):
                self.decisions[request.id] = decision

    def kill(self):
        """After a few more replies, or most runs would only ever see a runtime start."""
        model, deadline = self.home.model, time.monotonic() + 10
        enough = model.requests + self.random.randrange(20)
        while model.requests < enough and time.monotonic() < deadline and audit.unfinished(self.home):
            self.decide()
            time.sleep(0.05)
        self._left_behind += self.home.process.children(recursive=True)
        self.home.kill()
        self.home.start()

    def restart(self):
        """An orderly stop, after which the disk fills up."""
        self.home.call(commands.Stop(now=self.random.random() < 0.5))
        assert self.home.exit_code() == 0, f"the runtime did not stop:\n{_tasks_of(self.home.process.pid)}"
        with self.home.full_disk():
            self.home.start()
            self.work()

    def fill_disk(self):
        self.home.empty_wal()
        with self.home.full_disk():
            self.work()
            if self.home.own_disk and self.may_kill and self.random.random() < 0.5:
                self.counts["kill on a full disk"] += 1
                self.kill()
            self.work()

    def step_clock(self):
        self.home.clock.step(self.random.choice([60, 61, 200, 3600, -90]))

    def edit_settings(self):
        name, edition = self.random.choice(WORKSPACES), self.random.randrange(100)
        paths = self.home.paths
        self.random.choice([paths.config_file, paths.workspace_file(name)]).write_text("half = [typed")
        self.work()
        self.home.write_config(edition)
        self.home.write_workspace(name, edition)
        self.ask(commands.PauseSchedules(True, name))
        self.work()
        self.ask(commands.PauseSchedules(False))
        self.ask(commands.PauseSchedules(False, name))

    def kill_servers(self):
        for child in self.home.process.children(recursive=True):
            with suppress(psutil.Error):
                if child.name().startswith("python") and "mcp_server.py" in " ".join(child.cmdline()):
                    child.kill()
                    self.counts["MCP servers killed"] += 1

    def bad_clients(self):
        """Some never read, some stop halfway through a request, and the earlier ones vanish."""
        self.stalled.close()
        workspace = self.random.choice(WORKSPACES)
        for subscription in commands.FollowFleet(), commands.Watch(0), commands.FollowTranscript(workspace):
            stream = self.home.client.subscribe(subscription)
            self.stalled.callback(_vanish, stream)
        halfway = self.stalled.enter_context(socket.socket(socket.AF_UNIX))
        with self.home.paths.socket_address() as address:
            halfway.connect(address)
        halfway.sendall(b"POST /v1/start_run HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\n{")

    def settle(self):
        """Let all work end."""

        def at_rest():
            self.decide()
            time.sleep(0.1)
            return not audit.unfinished(self.home)

        self.stalled.close()
        failing, self.home.model.failing = self.home.model.failing, 0
        until(at_rest, "all work to end")
        self.home.model.failing = failing

    def footprint(self):
        """At rest, just after every agent and format was used: what loads on first use is no leak."""
        self.settle()
        for workspace, model in zip(WORKSPACES, MODELS, strict=True):
            for play in "team", "memory":
                self._play(play, workspace, model, own_chat=True)
        self.settle()
        runtime = self.home.process
        return Footprint(
            len(runtime.children(recursive=True)), runtime.num_fds(), runtime.memory_info().rss >> 20
        )

    def ask_every_chat_in_every_format(self):
        """Or what a fault did to a chat's last turn would never be sent to anyone."""
        self.home.model.failing = 0
        for run in audit.last_runs_of_troubled_chats(self.home):
            for model in MODELS:
                asked = self.home.call(commands.StartRun("Anything else?", model=model, reply_to=run))
                if not (ended := self.home.call(commands.WaitRun(asked.id, PATIENCE))).succeeded:
                    self.own_errors.append(f"the chat of run {run} cannot go on with {model}: {ended.error}")
            self.counts["chats asked in every format"] += 1

    def findings(self):
        self.settle()
        self.ask_every_chat_in_every_format()
        self.ended = self.home.clock.now().timestamp()
        self.home.call(commands.PauseSchedules(False))  # also those that failures have paused
        with suppress(AssertionError):  # the audit names them
            until(lambda: not any(audit.overdue(self)))
        self.home.call(commands.PauseSchedules(True))
        self.settle()
        forgotten = list(audit.forgotten_facts(self.home))
        self._left_behind += self.home.process.children(recursive=True)
        self.home.call(commands.Stop())
        assert self.home.exit_code() == 0
        until(lambda: not any(map(_is_alive, self._left_behind)), "the runtimes' children to end")
        return forgotten + audit.findings(self)


def _tasks_of(pid):
    return subprocess.run(
        [sys.executable, "-m", "asyncio", "ps", str(pid)], capture_output=True
    ).stdout.decode()


def _vanish(stream):
    stream.close()
    for _ in stream:
        pass


def _is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def growth(before, after):
    """Pools of connections, spare sandboxes and caches fill and drain within this slack."""
    slack = Footprint(processes=12, descriptors=40, megabytes=25)
    return [
        f"{name} grew from {first} to {last}"
        for name, first, last, allowed in zip(Footprint._fields, before, after, slack, strict=True)
        if last > first + allowed
    ]
