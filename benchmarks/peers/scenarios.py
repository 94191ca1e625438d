"""What is measured. A scenario yields a dict of figures for each round, and checks that the work was done."""

import re
import time
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

from benchmarks.mock_model import markdown
from benchmarks.rig import Failed, directive

SHORT = 20
STREAM_CHUNKS, STREAM_RATE = 500, 50
IDLE_SECONDS = 10


@dataclass
class Plan:
    rounds: int
    seconds: float
    chunks: int
    steps: int
    streams: int

    def repeat(self):
        deadline = time.monotonic() + self.seconds
        for number in range(self.rounds):
            if number and time.monotonic() > deadline:
                return
            yield number


def _require_reply(output, tag, chunks):
    """Every word of the reply, in order, whatever a contestant does to the layout."""
    words = re.findall(r"\w+", "".join(markdown(chunks - 1))) if chunks else []
    found = iter(re.findall(r"\w+", output))
    if not all(word in found for word in (*words, f"ZZEND{tag}")):
        raise Failed(f"the reply is incomplete: {output[-500:]}")


def _require_streamed(arena, tag):
    if [entry["streamed"] for entry in arena.requests(tag)] != [True]:
        raise Failed("the reply was not asked for as one stream")


def _ask(arena, way, chunks):
    tag, prompt = directive("text", chunks)
    output, wall = arena.run(way.shell(prompt))
    _require_reply(output, tag, chunks)
    return tag, wall


def _reset(arena, way):
    if way.attached:
        arena.settle()
        return
    if arena.contestant.stop:
        arena.run(arena.contestant.stop)
    arena.clear()


def warm_up(arena):
    """Start the daemon, and have it answer once."""
    arena.start_daemon()
    tag, prompt = directive("text", SHORT)
    _require_reply(*arena.converse([prompt])[0], tag, SHORT)
    arena.settle()


def _open(arena, started):
    return arena.first_use(started, arena.contestant.drawn, arena.contestant.to_input)


def launch(arena, way, plan):
    def once():
        with arena.screen(way.screen()) as started:
            figures = _open(arena, started)
        _reset(arena, way)
        return figures

    once()  # the first launch makes state and caches
    for _ in plan.repeat():
        figures = once()
        yield figures if way.attached else figures | {"cold_launch": figures["launch"]}


def prompt(arena, way, plan):
    def once():
        wall = _ask(arena, way, SHORT)[1]
        _reset(arena, way)
        return wall

    once()
    for _ in plan.repeat():
        wall = once()
        yield {"prompt": wall} if way.attached else {"prompt": wall, "cold_prompt": wall}


def steps(arena, way, plan):
    for _ in plan.repeat():
        tag, prompt = directive("steps", plan.steps)
        _require_reply(arena.run(way.shell(prompt))[0], tag, 0)
        log = arena.requests(tag)
        if (done := sum(entry["has_output"] for entry in log[1:])) != plan.steps:
            raise Failed(f"the model got the output of {done} steps, not {plan.steps}")
        yield {
            "step": median(after["received"] - before["finished"] for before, after in pairwise(log)) * 1e3
        }


def chunks(arena, way, plan):
    def cost(count):
        before = arena.cpu()
        _require_streamed(arena, _ask(arena, way, count)[0])
        return arena.settle() - before

    cost(SHORT)
    for _ in plan.repeat():
        fixed = cost(SHORT)
        yield {"chunk": (cost(plan.chunks) - fixed) / (plan.chunks - SHORT) * 1e6}


def ui_chunks(arena, way, plan):
    def cost(count):
        tag, prompt = directive("text", count)
        arena.keys("-l", prompt)
        arena.see(tag)
        before = arena.settle()  # the pause also keeps Enter from counting as part of a paste
        arena.keys("Enter")
        arena.see(f"ZZEND{tag}", every=0.2)
        spent = arena.settle() - before
        _require_streamed(arena, tag)
        return spent

    for _ in plan.repeat():
        with arena.screen(way.screen()) as started:
            _open(arena, started)
            arena.keys(*arena.contestant.to_new_chat)
            cost(SHORT)
            yield {"ui_chunk": cost(plan.chunks) / plan.chunks * 1e6}
        _reset(arena, way)


def streams(arena, way, plan):
    for _ in plan.repeat():
        directives = dict(directive("text", STREAM_CHUNKS, STREAM_RATE) for _ in range(plan.streams))
        before = arena.cpu()
        replies, wall, peak = arena.converse(list(directives.values()), seconds=60 + 3 * plan.streams)
        cpu = arena.settle() - before
        for tag in directives:
            _require_reply(next((reply for reply in replies if tag in reply), ""), tag, STREAM_CHUNKS)
            _require_streamed(arena, tag)
        log = [arena.requests(tag)[0] for tag in directives]
        at_once = max(sum(e["received"] <= entry["received"] <= e["finished"] for e in log) for entry in log)
        yield {"streams_wall": wall, "streams_cpu": cpu, "streams_peak": peak, "at_once": at_once}


def idle(arena, way, plan):
    time.sleep(IDLE_SECONDS)  # for garbage collectors
    megabytes = arena.megabytes()
    arena.await_daemon()
    yield {"idle": megabytes}


HEATS = ((launch, prompt, steps, chunks, ui_chunks), (idle, streams))
"""The scenarios of a heat share a home and a daemon. Memory is measured in new ones."""
SCENARIOS = {run.__name__: run for heat in HEATS for run in heat}
NEEDS = {"launch": "screen", "prompt": "shell", "steps": "shell", "chunks": "shell", "ui_chunks": "screen"}
"""The part of a `Way` that a scenario uses. The others use the daemon's API."""
