import pytest

from clai_tui.protocol.commands import PauseSchedules
from tests.support.clock import serving
from tests.support.model import call, http_error

pytestmark = pytest.mark.anyio

JOB = '[schedules.job]\nevery = "30m"  # keep this\nprompt = "work"\n'


def pause_alerts(clai):
    return [alert for alert in clai.alerts if "is paused" in alert.title]


@pytest.mark.parametrize("scope", [(), ("work",), ("work", "job")])
async def test_a_pause_outlasts_a_restart_and_resuming_catches_up_nothing(home, clock, scope):
    home.workspace(toml=JOB)
    async with serving(home, clock) as clai:
        (info,) = clai.scheduler.pause(PauseSchedules(True, *scope))
        assert (info.enabled, info.next_run_at, info.paused_reason) == (False, None, None)
        await clai.live(1800, times=2)
    async with serving(home, clock) as clai:
        await clai.live(2000)
        assert clai.runs() == []
        (info,) = clai.scheduler.pause(PauseSchedules(False, *scope))
        assert info.enabled and info.next_run_at > clock.now()
        await clai.live(1600)
        assert clai.history() == [("skipped", 3), ("ok", 1)]
    assert "# keep this" in home.paths.workspace_file("work").read_text()


async def test_a_paused_schedule_can_be_run_by_hand(home, clock):
    home.workspace(toml=JOB + "enabled = false")
    async with serving(home, clock) as clai:
        assert (await clai.fire("job")).status == "ok"
        assert not clai.info("job").enabled


@pytest.mark.parametrize(("status", "cause"), [(401, "key"), (402, "billing")])
async def test_a_refused_key_or_bill_pauses_the_schedule_and_says_so_once(home, clock, model, status, cause):
    home.workspace(toml=JOB)
    model.reply("fine", http_error(status))
    async with serving(home, clock) as clai:
        await clai.live(1800, times=12 * 48)
        assert clai.history() == [("ok", 1), ("failed", 1)]
        [alert] = clai.alerts
        assert "is paused" in alert.title and cause in alert.text and "clai show " in alert.text
    async with serving(home, clock) as clai:
        await clai.live(1800)
        assert cause in clai.info("job").paused_reason
        assert (len(model.prompts), clai.alerts) == (2, [])
        clai.scheduler.pause(PauseSchedules(False, "work", "job"))
        await clai.live(1800)
        assert clai.history()[-1] == ("ok", 1)


async def test_only_five_failures_in_a_row_pause_it(home, clock, model):
    home.workspace(toml=JOB)
    failure = (call("report", status="failed", summary="no luck"), "sorry")
    model.reply(*failure * 4, "fine", *failure * 5)
    async with serving(home, clock) as clai:
        await clai.live(1800, times=9)
        assert clai.info("job").enabled
        await clai.live(1800, times=3)
        assert clai.info("job").paused_reason == "It failed 5 times in a row: no luck"
        assert (len(clai.runs()), len(pause_alerts(clai))) == (10, 1)
        await clai.write(JOB + "enabled = false")
        await clai.write(JOB + "enabled = true")
        assert clai.info("job").enabled


async def test_slots_lost_to_a_broken_config_are_missed_and_name_the_mistake(home, clock):
    home.workspace(toml=JOB)
    async with serving(home, clock):
        pass
    home.paths.config_file.write_text("defualt_model = 1")
    async with serving(home, clock) as clai:
        await clai.live(1800, times=2)
        [run] = clai.runs()
        assert run.status == "missed" and "config.toml:1" in run.error
        assert "config.toml:1" in clai.info("job").problem and len(clai.alerts) == 1
