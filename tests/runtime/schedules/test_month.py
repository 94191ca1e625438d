import random
from collections import Counter
from datetime import timedelta
from itertools import takewhile
from zoneinfo import ZoneInfo

import pytest
from cronsim import CronSim

from clai_tui.protocol.commands import PauseSchedules
from tests.support.clock import START, eventually, serving

pytestmark = pytest.mark.anyio

HOUR = 3600
ZONES = ["UTC", "Europe/Berlin", "America/New_York", "Asia/Kolkata", "America/Havana"]
CRONS = ["30 2 * * 0", "0 9 * * 1", "0 0 14,28 * *", "15 1 */9 * *", "30 2 * * *"]


async def test_every_slot_of_a_month_of_a_hundred_schedules_is_accounted_for(home, clock):
    """March, with three zones' clock changes, restarts, downtime, suspends, steps back and pauses."""
    chance = random.Random(4)
    timings = {}
    for number in range(10):
        zone = ZONES[number % len(ZONES)]
        toml = f'timezone = "{zone}"\n'
        for index in range(10):
            when = CRONS[index] if index < len(CRONS) else chance.randint(60, 160)
            timings[f"w{number}", f"s{index}"] = (when, ZoneInfo(zone))
            key = f'cron = "{when}"' if isinstance(when, str) else f'every = "{when}h"'
            toml += f'[schedules.s{index}]\n{key}\nprompt = "p"\ncatch_up = {str(index % 3 > 0).lower()}\n'
        home.workspace(f"w{number}", toml)

    while clock.now() < START + timedelta(days=31):
        async with serving(home, clock) as clai:
            for _ in range(12):
                paused = f"w{chance.randrange(10)}"
                clai.scheduler.pause(PauseSchedules(True, paused))
                await clai.live(HOUR / 2, times=12)
                clai.scheduler.pause(PauseSchedules(False, paused))
                await clai.settle()
                clock.step(chance.choice([0, 0, -2 * HOUR, 5 * HOUR]))
                await clai.live(HOUR / 2, times=12)
            await clock.advance(HOUR)  # and stop with runs under way
        clock.step(chance.randint(3, 60) * HOUR)

    async with serving(home, clock) as clai:
        await clai.live(1)
        statuses = Counter()
        for (workspace, name), (when, zone) in timings.items():
            if isinstance(when, str):
                slots = (slot.timestamp() for slot in CronSim(when, START.astimezone(zone)))
            else:
                slots = (START.timestamp() + n * when * HOUR for n in range(1, 1000))
            due = list(takewhile(lambda slot: slot <= clock.now().timestamp(), slots))
            runs = clai.runs(name, workspace)
            fired = [run.slot.timestamp() for run in runs if run.started_at]
            assert sum(run.count for run in runs) == len(due)
            assert len(set(fired)) == len(fired) and set(fired) <= set(due)
            statuses.update(run.status for run in runs)
        assert set(statuses) == {"ok", "missed", "skipped"} and statuses["ok"] > 500


async def test_old_skipped_records_fold_into_a_count_for_each_day(home, clock, model):
    home.workspace(toml='[schedules.job]\nevery = "2m"\nprompt = "p"\ntimeout = "9d"')
    model.reply(model.hang())
    async with serving(home, clock) as clai:
        await clock.advance(120)
        await eventually(lambda: model.prompts)
        for _ in range(3 * 720 - 1):
            await clock.advance(120)
        await eventually(lambda: len(clai.runs()) < 760)
        skipped = [run for run in clai.runs() if run.status == "skipped"]
        assert sum(run.count for run in skipped) == 3 * 720 - 1
        assert [run.count for run in skipped[:2]] == [478, 720]
        assert [run.count for run in skipped[-720:]] == [1] * 720
