"""Scripting and reading delegation."""

import re
import threading

from clai_tui.protocol import commands
from clai_tui.protocol.tasks import ListTasks
from tests.support.home import PATIENCE, until
from tests.support.model import call

RESULT = "[clai] The result of task"


class Held:
    """A step of the model that answers once it is released."""

    def __init__(self, answer):
        self._answer = answer
        self._released = threading.Event()
        self.asked = 0

    def __call__(self, prompt):
        self.asked += 1
        self._released.wait(PATIENCE)
        return self._answer

    def reached(self, times=1):
        until(lambda: self.asked >= times, "the model to be asked")

    def release(self):
        self._released.set()


def in_background(task, agent="worker"):
    return call("delegate", agent=agent, task=task, background=True)


def about_first_task(tool, **arguments):
    """A step that calls the tool with the first task id that the model was told."""
    return lambda prompt: call(
        tool, task=re.search(r"task (\w{8})\b", prompt.texts("tool")[0])[1], **arguments
    )


def tasks(home):
    """Oldest first."""
    return home.call(ListTasks())[::-1]


def settled_runs(home):
    """The top-level runs, oldest first, once nothing is going."""
    until(lambda: not home.call(commands.GetStatus()).running, "all work to end")
    return home.call(commands.ListRuns(limit=100))[::-1]
