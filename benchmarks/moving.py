"""The long jobs on a large workspace, and how well the runtime answers meanwhile."""

import os
import time
from concurrent.futures import ThreadPoolExecutor

from benchmarks.homes import LONG_CHAT, write_history
from benchmarks.rig import rig
from clai_tui.protocol import commands


def moving(files=10_000, runs=10_000):
    with rig() as clai, ThreadPoolExecutor(1) as pool:
        (name,) = clai.workspaces(1)
        for number in range(files):
            (folder := clai.paths.workspaces / name / str(number // 100)).mkdir(exist_ok=True)
            (folder / f"{number}.txt").write_text(os.urandom(5000).hex())
        write_history(clai.paths, [name, name], runs)
        clai.clai("start")
        size = f"{files:,} files of 10 kB, {runs:,} runs of 10 messages"
        for command in (
            ("fork", name, "copy"),
            ("export", name, "a.tgz"),
            ("import", "a.tgz", "--name", "b"),
            ("rename", "b", "c"),
            ("rm", "c"),
            ("chat", "export", LONG_CHAT),
            ("chat", "rm", LONG_CHAT),
        ):
            title = " ".join(command[: 1 + (command[0] == "chat")])
            work, slowest = pool.submit(clai.clai, *command), 0
            while not work.done():
                asked = time.monotonic()
                clai.client.call(commands.Hello())
                slowest = max(slowest, time.monotonic() - asked)
                time.sleep(0.05)
            yield f"`clai {title}`, {size}", work.result()[1], "s", None
            yield f"The runtime's slowest answer during `clai {title}`", slowest, "s", None


SCENARIOS = {"moving": moving}
