"""What the length of a chat adds to a turn, and what searching it costs."""

import time
from contextlib import closing
from statistics import median

from msgspec.structs import replace

from benchmarks.rig import Failed, cpu_seconds, directive, rig, settle
from clai_tui.protocol import chats, commands
from clai_tui.protocol.messages import Message, Text
from clai_tui.store.store import Store

MESSAGES = 10_000
FILLER = "The upstream answered slowly, so the pool was raised and the errors stopped. " * 4


def _turn(clai, workspace, **options):
    tag, prompt = directive("text", 20)
    run = clai.client.call(commands.StartRun(prompt, workspace, **options))
    if f"ZZEND{tag}" not in (run := clai.client.call(commands.WaitRun(run.id))).output:
        raise Failed(f"the reply is incomplete: {run.error}")
    return run


def _lengthen(clai, run):
    _, summary_directive = directive("text", 500)
    with closing(Store(clai.paths.database)) as store, store.db:
        store.db.execute("BEGIN")
        for number in range(MESSAGES // 2):
            store.runs.save(copy := replace(run, id=f"copy{number}"))
            for role in ("user", "assistant"):
                parts = (Text(f"{FILLER} ticket{number}x {summary_directive}"),)
                message = Message(
                    id=store.messages.next_id(),
                    chat=run.chat,
                    run=copy.id,
                    role=role,
                    parts=parts,
                    at=run.created_at,
                )
                store.messages.add(message, run.workspace)


def _seconds(work):
    started = time.monotonic()
    if not work():
        raise Failed("nothing was found")
    return time.monotonic() - started


def _turn_costs(clai, runtime, short, long):
    """The medians in a new chat and in the long one, in milliseconds of CPU."""

    def cost(workspace, **options):
        before = cpu_seconds(runtime)
        _turn(clai, workspace, **options)
        return (cpu_seconds(runtime) - before) * 1000

    settle(runtime)
    pairs = [(cost(short, new_chat=True), cost(long)) for _ in range(21)]
    return map(median, zip(*pairs, strict=True))


def long_chat():
    with rig() as clai:
        settings = clai.paths.config_file.read_text()
        clai.paths.config_file.write_text(f"{settings}context_window = 10_000_000\n")
        long, short = clai.workspaces(2)
        clai.clai("start")
        first = _turn(clai, long)
        clai.clai("stop")
        _lengthen(clai, first)
        runtime = clai.warm_up()
        search = chats.SearchChats("ticket17x", long)
        indexing = _seconds(lambda: clai.client.call(search))
        new, whole = _turn_costs(clai, runtime, short, long)
        yield "CPU for a turn in a new chat", new, "ms", None
        yield f"CPU for a turn that sends all {MESSAGES:,} messages, sending included", whole, "ms", None
        yield "That turn over the new one's, sending included", whole / new, "x", None

        clai.paths.config_file.write_text(f"{settings}context_window = 200_000\n")
        if not any(
            message.summary for message in clai.client.call(commands.ShowRun(_turn(clai, long).id)).messages
        ):
            raise Failed("the chat was not summarised")
        new, old = _turn_costs(clai, runtime, short, long)
        yield f"CPU for a turn in a summarised chat of {MESSAGES:,} messages", old, "ms", None
        yield "The summarised chat's turn over the new one's, its context included", old / new, "x", 2
        yield f"Indexing {MESSAGES:,} messages", indexing, "s", None
        searching = median(_seconds(lambda: clai.client.call(search)) for _ in range(9))
        yield f"Searching {MESSAGES:,} messages", searching * 1000, "ms", None


SCENARIOS = {"long_chat": long_chat}
