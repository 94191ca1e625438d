"""What a chat's length adds to opening it, and what the UI spends on a streamed reply."""

import time
from contextlib import closing
from statistics import median

from msgspec.structs import replace

from benchmarks.rig import cpu_seconds, directive, rig, settle
from clai_tui.protocol import commands
from clai_tui.protocol.messages import Message, Text
from clai_tui.store.store import Store

MESSAGES = 100_000
SHAPES = {"text": "prose", "code": "one code block", "table": "one table"}


def lengthen(database, run, count, mark="reply"):
    """Add turns to the run's chat."""
    with closing(Store(database)) as store, store.db:
        store.db.execute("BEGIN IMMEDIATE")
        for number in range(count // 2):
            store.runs.save(copy := replace(run, id=f"{run.id}-{number}"))
            for role in ("user", "assistant"):
                parts = (Text(f"The upstream answered **slowly**, so the pool was raised: {mark}{number}."),)
                fields = {"chat": run.chat, "run": copy.id, "at": run.created_at}
                fields["origin"] = run.model if role == "assistant" else ""
                message = Message(id=store.messages.next_id(), role=role, parts=parts, **fields)
                store.messages.add(message, run.workspace)


def open_chat():
    with rig() as clai:
        names = clai.workspaces(2)
        clai.clai("start")
        started = [clai.client.call(commands.StartRun(directive("text", 20)[1], name)) for name in names]
        runs = [clai.client.call(commands.WaitRun(run.id)) for run in started]
        clai.clai("stop")
        sizes = dict(zip(names, (20, MESSAGES), strict=True))
        for run in runs:
            lengthen(clai.paths.database, run, sizes[run.workspace], f"{run.workspace}x")
        clai.clai("start")
        settle(clai.runtime)  # it indexes the messages
        with clai.ui() as (ui, _):
            clai.see(f"{names[0]}x9.")
            seconds = {name: [] for name in names}
            for key, name in [("End", names[1]), ("Home", names[0])] * 7:
                settle(ui, clai.runtime)
                began = time.monotonic()
                clai.keys(key)
                clai.see(f"{name}x{sizes[name] // 2 - 1}.", every=0.002)
                seconds[name].append(time.monotonic() - began)
        small, large = (median(seconds[name]) * 1000 for name in names)
        yield "Opening a chat of 20 messages", small, "ms", None
        yield f"Opening a chat of {MESSAGES:,} messages, over that", large - small, "ms", 100


def streamed_reply():
    with rig() as clai:
        [name] = clai.workspaces(1)
        clai.clai("start")
        with clai.ui() as (ui, _):
            clai.see(name)
            clai.keys("Enter")
            processes = ui, clai.runtime

            def cost(shape, count, rate=0):
                tag, prompt = directive(shape, count, rate)
                settle(*processes)
                before = cpu_seconds(*processes)
                clai.client.call(commands.StartRun(prompt, name, new_chat=True))
                clai.see(f"ZZEND{tag}", every=0.2)
                settle(*processes)
                return (cpu_seconds(*processes) - before) / count * 1e6

            cost("text", 200)
            for shape, words in SHAPES.items():
                for count in (20_000, 100_000):
                    yield (
                        f"CPU per chunk, UI and runtime, {count:,} chunks of {words}",
                        cost(shape, count),
                        "µs",
                        42,
                    )
                share = cost(shape, 600, 100) * 100 / 1e4
                yield f"Share of a core for {words} at 100 chunks a second", share, "%", None


SCENARIOS = {"open_chat": open_chat, "streamed_reply": streamed_reply}
