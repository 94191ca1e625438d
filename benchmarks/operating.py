"""Scenarios for what an operator does between runs: reading the fleet's records, and approving."""

import json
import time
from datetime import UTC, datetime
from statistics import median

from benchmarks.rig import Failed, directive, rig, settle, until
from clai_tui.protocol import commands
from clai_tui.protocol.inbox import AuditEntry
from clai_tui.protocol.messages import Message, Text
from clai_tui.protocol.runs import Run, Usage
from clai_tui.store.store import Store

DAILY = '[schedules.daily]\nevery = "1d"\nprompt = "Look."\n'
READS = (
    ("status",),
    ("ls",),
    ("runs",),
    ("show", "run0"),
    ("inbox",),
    ("audit",),
    ("usage",),
    ("schedule", "list"),
)


def _fill(paths, workspaces, runs):
    """History as the runtime would have stored it, without waiting for so many runs."""
    store, now, usage = Store(paths.database), datetime.now(UTC), Usage(2000, 20, 0.01)
    store.db.execute("BEGIN")
    for number in range(runs):
        name, key = workspaces[number % len(workspaces)], f"run{number}"
        times = {"created_at": now, "started_at": now, "finished_at": now}
        run = Run(id=key, workspace=name, chat=key, status="ok", output="Nothing new.", usage=usage, **times)
        store.runs.save(run)
        store.spending.add(now.date(), run, "mock:mock", usage)
        for step, role in enumerate(("user", "assistant"), 1):
            parts = (Text("Nothing new. " * 20),)
            store.messages.add(
                Message(id=2 * number + step, chat=key, run=key, role=role, parts=parts, at=now), name
            )
        call = {"call": key, "action": "bash", "subject": "ls", "decision": "allowed", "decided_by": "policy"}
        store.audit.add(AuditEntry(at=now, workspace=name, run=key, agent="main", **call))
    store.db.execute("COMMIT")
    store.close()


def reads():
    for workspaces, runs in ((3, 30), (1000, 100_000)):
        with rig() as clai:
            _fill(clai.paths, clai.workspaces(workspaces, DAILY), runs)
            clai.clai("start")
            if len(json.loads(clai.clai("ls", "--json")[0])) != workspaces:
                raise Failed("`clai ls` does not list every workspace")
            settle(clai.runtime)
            times = {read: median(clai.clai(*read)[1] for _ in range(5)) for read in READS}
            slowest, home = max(times, key=times.get), f"{workspaces:,} workspaces, {runs:,} runs"
            yield f"Reading commands, {home}: median", median(times.values()), "s", None
            yield f"Reading commands, {home}: slowest (`{' '.join(slowest)}`)", times[slowest], "s", None


def approvals(count=9):
    with rig() as clai:
        clai.warm_up()
        (name,) = clai.workspaces(1, '[agent]\nask = ["echo"]')
        tag, prompt = directive("steps", count)
        clai.client.call(commands.StartRun(prompt, name))
        delays = []
        for step in range(1, count + 1):
            (request,) = until(lambda: clai.client.call(commands.ListRequests()), "a request")
            typed = time.time()
            clai.clai("approve", request.id)
            asked = until(lambda step=step: clai.requests(tag)[step:], "the next request")
            delays.append(asked[0]["received"] - typed)
        yield "From `clai approve` until the model has the result", median(delays), "s", None
