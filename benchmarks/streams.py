"""Many agents that stream at a model's pace, all at once."""

import time
from concurrent.futures import ThreadPoolExecutor

from benchmarks.rig import FORMATS, Detail, Failed, cpu_seconds, directive, megabytes, rig, until
from clai_tui.protocol import commands


def start_streams(clai, workspaces, seconds, rate=20):
    """One run in each workspace, of `rate` chunks a second. Returns their tag."""
    tag, prompt = directive("text", seconds * rate, rate)
    with ThreadPoolExecutor(32) as clients:
        list(
            clients.map(
                clai.client.call, (commands.StartRun(prompt, name, own_chat=True) for name in workspaces)
            )
        )
    return tag


def finish(clai, runtime, count, tag):
    """Wait for this many runs to end well; returns them and the runtime's peak memory."""
    peak = 0

    def ended():
        nonlocal peak
        peak = max(peak, megabytes(runtime))
        return sum("finished" in entry for entry in clai.requests(tag)) >= count

    def all_runs():
        runs = [run for run in clai.client.call(commands.ListRuns(limit=count)) if run.finished]
        return len(runs) == count and runs

    until(ended, "the model's requests", every=0.25)
    # Ask the runtime seldom, since its CPU time is being counted.
    until(
        lambda: ended() and time.time() - max(e["finished"] for e in clai.requests(tag)) > 0.3, "quiet", 0.25
    )
    runs = until(all_runs, "the runs to end", every=0.25)
    if bad := [run for run in runs if f"ZZEND{tag}" not in run.output]:
        raise Failed(f"{len(bad)} runs are incomplete; one ended {bad[0].status}: {bad[0].error}")
    return runs, peak


def _streams(kind, count, seconds, rate, targets):
    with rig(kind) as clai:
        names = clai.workspaces(count)
        runtime = clai.warm_up()
        cpu, started = cpu_seconds(runtime), time.time()
        tag = start_streams(clai, names, seconds, rate)
        runs, peak = finish(clai, runtime, count, tag)
        cpu = cpu_seconds(runtime) - cpu
        requests = clai.requests(tag)
        if max(each["received"] for each in requests) > min(each["finished"] for each in requests):
            raise Failed("the first stream ended before the last began")
        what = f"{count} streams of {seconds} s at {rate} chunks a second, {FORMATS[kind]}"
        wall = max(run.finished_at for run in runs).timestamp() - started
        yield f"{what}: first prompt to last end", wall, "s", targets[0]
        longest = max(run.finished_at - run.created_at for run in runs)
        yield Detail((f"{what}: the longest run", longest.total_seconds(), "s", targets[0]))
        yield f"{what}: CPU", cpu, "s", targets[1]
        yield f"{what}: peak memory", peak, "MB", targets[2]


def streams():
    for kind in FORMATS:
        yield from _streams(kind, 50, 10, 50, (10.5, 2.1, 114 if kind == "openai" else None))


def many_streams():
    yield from _streams("openai", 500, 30, 20, (33, None, 300))


SCENARIOS = {"streams": streams, "many_streams": many_streams}
