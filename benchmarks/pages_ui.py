"""The inbox and the other pages, on a fleet of 1,000 workspaces with 100,000 runs."""

import time
from datetime import UTC, datetime, timedelta
from statistics import median

from benchmarks.fleet_ui import SCHEDULED, screen
from benchmarks.rig import cpu_seconds, megabytes, rig, settle
from clai_tui.protocol.inbox import AuditEntry, Request
from clai_tui.protocol.runs import Run, Usage
from clai_tui.store.store import Store

PIPELINE = '[[pipelines.article]]\nname = "draft"\nprompt = "Write {input}"\n'
USAGE = Usage(9000, 700, 0.004)
# The key that shows it, and the last thing that it draws.
PAGES = {
    "Inbox": (b"1", "Nothing waits"),
    "Inbox, past decisions": (b"l", "rm -r build"),
    "Inbox, tool calls": (b"l", "ls -l"),
    "Schedules, with the first one's history": (b"2", "Nothing new."),
    "Usage, 30 days": (b"3", "bench0"),
    "Usage, 90 days": (b"p", "last 90 days"),
    "Usage, caps": (b"h", "COUNTS"),
    "Pipelines": (b"4", "/article"),
}


def _fill(clai, names, days=100):
    """One run a day in each workspace. On the first day it is a pipeline's, and asks."""
    store, now = Store(clai.paths.database), datetime.now(UTC)
    store.db.execute("BEGIN")
    for ago in reversed(range(days)):
        at = now - timedelta(days=ago)
        for name in names:
            id, first = f"{name}-{ago}", ago == days - 1
            fields = {"pipeline": "article"} if first else {"schedule": "nightly", "output": "Nothing new."}
            times = {"created_at": now, "started_at": now, "finished_at": now}
            run = Run(id=id, chat=id, workspace=name, status="ok", unattended=True, **times, **fields)
            store.runs.save(run)
            store.spending.add(at.date(), run, "mock:mock", USAGE)
            call = {"run": id, "agent": "main", "call": id, "workspace": name, "decided_by": "policy"}
            store.audit.add(AuditEntry(at=at, action="bash", subject="ls -l", decision="allowed", **call))
            if first:
                steps = b'[{"name": "draft", "prompt": "Write {input}"}]'
                store.db.execute("INSERT INTO pipeline_steps VALUES (?, ?)", (id, steps))
                asked = {"kind": "command", "summary": "rm -r build", "status": "approved"}
                store.requests.save(Request(id=id, task=id, created_at=at, decided_at=at, **asked, **call))
    store.db.execute("COMMIT")
    store.close()


def pages():
    with rig() as clai:
        with clai.paths.config_file.open("a") as config:
            config.write(PIPELINE)
        names = clai.workspaces(1000, SCHEDULED)
        _fill(clai, names)
        clai.clai("start")
        settle(runtime := clai.runtime)
        with screen(clai) as ui:
            ui.wait_for(names[0])
            ui.watch(3)
            rounds = {page: [] for page in PAGES}
            for _ in range(3):
                for page, (key, text) in PAGES.items():
                    rounds[page].append(ui.answer_ms(key, text))
                    ui.watch(0.7)
            for page, times in rounds.items():
                yield f"{page}: key to contents, 1,000 workspaces and 100,000 runs", median(times), "ms", None
            yield "UI memory after every page", megabytes(ui.process), "MB", 80
            ui.answer_ms(*PAGES["Schedules, with the first one's history"])
            ui.watch(2)
            before, started = cpu_seconds(ui.process, runtime), time.monotonic()
            ui.watch(5)
            share = (cpu_seconds(ui.process, runtime) - before) / (time.monotonic() - started)
            yield "CPU of UI and runtime, idle on the schedules page", 100 * share, "%", None


SCENARIOS = {"pages": pages}
