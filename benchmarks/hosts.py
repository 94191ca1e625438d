"""What ten hosts cost the Fleet. A stand-in for ssh runs each one's bridge on this machine."""

import shlex
import time
from contextlib import ExitStack
from statistics import median

from benchmarks.rig import CLAI, cpu_seconds, megabytes, rig, settle, until
from clai_tui.protocol import commands
from clai_tui.protocol.hosts import AddHost, ListHosts


def _launch(clai, hosts):
    times, cpu = [], []
    for _ in range(7):
        before = cpu_seconds(clai.runtime)
        with clai.ui() as (ui, started):
            clai.see("bench0000")
            times.append(time.monotonic() - started)
            cpu.append(cpu_seconds(ui, clai.runtime) - before)
    yield f"Launch to the local cards, {hosts}", median(times), "s", 0.5
    yield f"CPU until then, {hosts}", median(cpu), "s", None


def hosts(count=10, workspaces=100):
    with ExitStack() as stack:
        clai = stack.enter_context(rig())
        clai.workspaces(workspaces)
        (ssh := clai.paths.config.parent / "ssh").touch(0o755)
        clai.env["PATH"] = f"{ssh.parent}:{clai.env['PATH']}"
        clai.clai("start")
        settle(runtime := clai.runtime)
        yield from _launch(clai, "no hosts")
        memory = megabytes(runtime)

        cases, boxes = [], [stack.enter_context(rig()) for _ in range(count)]
        for number, box in enumerate(boxes):
            box.workspaces(workspaces)
            variables = shlex.join(f"{name}={value}" for name, value in box.env.items())
            cases.append(f'*" -- host{number} "*) exec env {variables} {CLAI} host bridge --start;;')
        ssh.write_text('#!/bin/sh\ncase "$*" in\n' + "\n".join(cases) + "\nesac\n")
        for number in range(count):
            clai.client.call(AddHost(f"host{number}", f"host{number}"))
        settle(runtime, *(box.runtime for box in boxes))
        size = f"{count} hosts of {workspaces} workspaces"
        yield from _launch(clai, size)
        yield (
            f"The runtime's extra memory, {size}",
            runtime.memory_full_info().pss / 2**20 - memory,
            "MB",
            None,
        )
        before = cpu_seconds(runtime)
        time.sleep(5)
        yield f"The idle runtime's CPU, {size}", (cpu_seconds(runtime) - before) * 20, "%", None

        ssh.write_text("#!/bin/sh\nexec cat >/dev/null\n")  # it never answers
        clai.clai("stop")
        clai.clai("start")
        until(lambda: len(clai.client.call(commands.ListWorkspaces())) > workspaces, "the last known cards")
        assert all(host.stale_since for host in clai.client.call(ListHosts()))
        yield from _launch(clai, f"{size}, all silent")


SCENARIOS = {"hosts": hosts}
