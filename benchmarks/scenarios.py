"""Each scenario yields rows of (what, value, unit, target or None), and checks that the work was done."""

import time
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from statistics import median

from benchmarks.rig import FORMATS, Failed, cpu_seconds, directive, megabytes, rig, settle, until
from benchmarks.streams import finish
from clai_tui.protocol import commands, memory


def launch():
    for count in (1, 1000):
        with rig() as clai:
            first = clai.workspaces(count)[0]
            clai.clai("start")
            settle(clai.runtime)
            times = []
            for _ in range(5):
                with clai.ui() as (_, started):
                    clai.see(first)
                    times.append(time.monotonic() - started)
            yield f"Launch to the Fleet, {count:,} workspace{'s' * (count > 1)}", median(times), "s", 0.5


def run():
    with rig() as clai:
        clai.warm_up()
        yield "`clai run`, runtime up", median(clai.prompt()[0] for _ in range(9)), "s", 0.13
        times = []
        for _ in range(3):
            clai.clai("stop")
            times.append(clai.prompt()[0])
        yield "`clai run`, cold", median(times), "s", None


def chunks():
    for kind, title in FORMATS.items():
        with rig(kind) as clai:
            runtime = clai.warm_up()

            def cost(count, clai=clai, runtime=runtime):
                before = cpu_seconds(runtime)
                return clai.prompt(count)[1] + cpu_seconds(runtime) - before

            fixed = median(cost(20) for _ in range(3))
            for count in (20_000, 100_000):
                each = (median(cost(count) for _ in range(3)) - fixed) / count * 1e6
                target = 7 if kind == "openai" else None
                yield f"CPU per chunk, headless, {count:,} chunks, {title}", each, "µs", target


def _step_gaps(clai, count):
    tag, prompt = directive("steps", count)
    started = clai.client.call(commands.StartRun(prompt, new_chat=True))
    clai.client.call(commands.WaitRun(started.id))
    shown = clai.client.call(commands.ShowRun(started.id))
    outputs = [result.text for message in shown.messages for result in message.results]
    if len(outputs) != count or not all(f"step {n}" in text for n, text in enumerate(outputs, 2)):
        raise Failed(f"{len(outputs)} steps; the run ended {shown.status}: {shown.error or outputs[-1:]}")
    return [(after["received"] - before["finished"]) * 1000 for before, after in pairwise(clai.requests(tag))]


def steps(count=500):
    with rig() as clai:
        clai.warm_up()
        gaps = _step_gaps(clai, count)
        for part, sample in (("all", gaps), ("first 10", gaps[:10]), ("last 10", gaps[-10:])):
            yield f"Sandboxed step, {part} of {count}", median(sample), "ms", 19
        for number in range(2000):
            (clai.paths.workspaces / "default" / f"{number % 50}" / f"{number}").mkdir(parents=True)
        time.sleep(2)  # folders that changed just now are always listed again
        yield "Sandboxed step, in a workspace of 2,000 folders", median(_step_gaps(clai, 50)), "ms", None


def idle():
    for kind, title in FORMATS.items():
        with rig(kind) as clai:
            yield f"Idle runtime, {title}", megabytes(clai.warm_up()), "MB", 83 if kind == "openai" else None


def workspaces(count=1000, seconds=10):
    with rig() as clai:
        clai.workspaces(count, '[schedules.daily]\nevery = "1d"\nprompt = "Look around."\n')
        yield f"{count:,} workspaces: `clai start`", clai.clai("start")[1], "s", None
        runtime = clai.warm_up()
        if len(clai.client.call(commands.ListSchedules())) != count:
            raise Failed("some workspaces did not load")
        clai.client.call(memory.SyncMemory("default"))  # or the warm-up's note is indexed in the window
        time.sleep(6)  # files that were written just now are read once more
        before = cpu_seconds(runtime)
        time.sleep(seconds)
        yield f"{count:,} idle workspaces: CPU", (cpu_seconds(runtime) - before) / seconds * 100, "%", 0.5
        yield f"{count:,} idle workspaces: memory", megabytes(runtime), "MB", 120


def schedules(count=200):
    with rig() as clai:
        clai.workspaces(count)
        runtime = clai.warm_up()
        tag, prompt = directive("text", 20)
        due = datetime.now(UTC).replace(microsecond=0) + timedelta(seconds=8)
        clai.workspaces(count, f'[schedules.once]\nat = {due.isoformat()}\nprompt = "{prompt}"\n')
        until(lambda: len(clai.client.call(commands.ListSchedules())) == count, "the schedules", every=0.25)
        if datetime.now(UTC) > due:
            raise Failed("the schedules were loaded after they were due")
        runs, _ = finish(clai, runtime, count, tag)
        if len(requests := clai.requests(tag)) != count:
            raise Failed(f"{count} schedules made {len(requests)} requests")
        asked = max(entry["received"] for entry in requests)
        what = f"{count} schedules due at once"
        yield f"{what}: last one started", (max(r.started_at for r in runs) - due).total_seconds(), "s", 2
        yield f"{what}: last request at the model", asked - due.timestamp(), "s", None
        yield (
            f"{what}: last one finished",
            (max(r.finished_at for r in runs) - due).total_seconds(),
            "s",
            None,
        )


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


SCENARIOS = {
    scenario.__name__: scenario
    for scenario in (
        launch,
        run,
        chunks,
        steps,
        idle,
        workspaces,
        schedules,
        approvals,
    )
}
