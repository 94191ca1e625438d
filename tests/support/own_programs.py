"""A sandbox for clai's own helper programs, without a runtime."""

from clai_tui.sandbox import bubblewrap
from clai_tui.sandbox.sandbox import Sandbox


def working_sandbox(paths):
    sandbox = Sandbox(paths, list, lambda _: None)
    sandbox.program, sandbox.problem = bubblewrap.find_program(), None
    return sandbox
