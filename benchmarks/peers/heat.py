"""Scenarios for one contestant, in each of its ways. Run `isolated`, it prints a line of JSON a round."""

import json
import sys
import time
from pathlib import Path

from aiohttp import ClientError

from benchmarks.peers.arena import Arena
from benchmarks.peers.contestants import CONTESTANTS, Way
from benchmarks.peers.floors import FLOOR, FLOORS
from benchmarks.peers.scenarios import NEEDS, SCENARIOS, Plan, warm_up
from benchmarks.rig import Failed
from clai_tui.protocol.errors import ClaiError


def ways_for(contestant, scenario):
    if scenario not in NEEDS:
        return [Way("API", attached=True)]
    ways = [way for way in contestant.ways if getattr(way, NEEDS[scenario])]
    return [way for way in ways if not way.only or scenario in way.only]


def attempt(scenario, way, rounds):
    """Print each round's figures, or what went wrong. Returns whether all went well."""
    started = time.monotonic()

    def record(**outcome):
        seconds = round(time.monotonic() - started, 1)
        print(json.dumps({"scenario": scenario, "way": way, "after_seconds": seconds, **outcome}), flush=True)

    try:
        for figures in rounds:
            record(figures=figures)
    except (Failed, ClaiError, ClientError, TimeoutError) as error:
        record(error=str(error) or repr(error))
        return False
    return True


def rounds_of(arena, scenario, way, plan):
    if way.attached and not arena.daemon:
        warm_up(arena)
    for figures in SCENARIOS[scenario](arena, way, plan):
        if way.attached:
            arena.contestant.check()
        yield figures


def compete(arena, scenarios, plan):
    trials = [(scenario, way) for scenario in scenarios for way in ways_for(arena.contestant, scenario)]
    # Those with the daemon come last and share it, since it can take longer to start than to measure.
    for scenario, way in sorted(trials, key=lambda trial: trial[1].attached):
        if not attempt(scenario, way.name, rounds_of(arena, scenario, way, plan)) or not way.attached:
            arena.clear()


def main(home, name, plan, *scenarios):
    plan = Plan(**json.loads(plan))
    arena = Arena(Path(home), CONTESTANTS["clai" if name == FLOOR else name], cap=max(64, plan.streams))
    if name != FLOOR:
        compete(arena, scenarios, plan)
        return
    for scenario, (what, floor) in FLOORS.items():
        if scenario in scenarios:
            attempt(scenario, what, floor(arena, plan))
            arena.clear()


if __name__ == "__main__":
    main(*sys.argv[1:])
