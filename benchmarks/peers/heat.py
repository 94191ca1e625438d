"""One scenario for one contestant, in each of its ways. Run `isolated`, it prints a line of JSON a round."""

import json
import sys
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


def measure(arena, scenario, way, plan):
    if way.attached:
        warm_up(arena)
    for figures in SCENARIOS[scenario](arena, way, plan):
        if way.attached:
            arena.contestant.check()
        yield figures


def main(home, name, scenario, plan):
    plan = Plan(**json.loads(plan))
    arena = Arena(Path(home), CONTESTANTS["clai" if name == FLOOR else name], cap=max(64, plan.streams))
    if name == FLOOR:
        trials = {what: floor(arena, plan) for what, floor in FLOORS.get(scenario, {}).items()}
    else:
        trials = {
            way.name: measure(arena, scenario, way, plan) for way in ways_for(arena.contestant, scenario)
        }
    for way, rounds in trials.items():
        try:
            for figures in rounds:
                print(json.dumps({"way": way, "figures": figures}), flush=True)
        except (Failed, ClaiError, ClientError, TimeoutError) as error:
            print(json.dumps({"way": way, "error": str(error) or repr(error)}), flush=True)
        arena.clear()


if __name__ == "__main__":
    main(*sys.argv[1:])
