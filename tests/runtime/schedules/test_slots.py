from datetime import UTC, datetime, timedelta

import pytest

from clai_tui.protocol.commands import Decide, PreviewSchedule
from clai_tui.protocol.errors import NotFound, UsageError
from tests.support.clock import START, FakeClock, eventually, serving
from tests.support.model import call

pytestmark = pytest.mark.anyio

MINUTELY = '[schedules.job]\nevery = "1m"\nprompt = "work"\n'
HALF_PAST = '[schedules.job]\ncron = "30 8 * * *"\nprompt = "work"\n'


def minutes(number):
    return START + timedelta(minutes=number)


async def test_an_interval_fires_unattended_with_no_client(home, clock):
    home.workspace(toml=MINUTELY)
    async with serving(home, clock) as clai:
        await clai.live(59)
        assert clai.runs() == []
        await clai.live(1)
        (run,) = clai.runs()
        assert (run.status, run.trigger, run.slot, run.unattended) == ("ok", "schedule", minutes(1), True)
        assert clai.scheduler.last_tick_at == minutes(1)
        info = clai.info("job")
        assert (info.when, info.next_run_at, info.last_outcome) == ("Every minute", minutes(2), "ok")


@pytest.mark.parametrize(("policy", "status"), [("", "ok"), ("catch_up = false", "missed")])
async def test_a_slot_in_a_short_downtime_is_caught_up_or_recorded(home, clock, policy, status):
    home.workspace(toml=HALF_PAST + policy)
    async with serving(home, clock) as clai:
        await clai.live(29 * 60 + 50)
    clock.step(70)
    for _ in range(2):
        async with serving(home, clock) as clai:
            await clai.settle()
            assert [(run.status, run.slot) for run in clai.runs()] == [(status, minutes(30))]


@pytest.mark.parametrize("when", ['every = "1m"', 'cron = "* * * * *"'])
async def test_a_year_of_downtime_is_one_run_and_one_count(home, clock, when):
    home.workspace(toml=f'timezone = "Europe/Berlin"\n[schedules.job]\n{when}\nprompt = "work"')
    async with serving(home, clock):
        pass
    clock.step(365 * 86400)
    async with serving(home, clock) as clai:
        await clai.settle()
        assert clai.history() == [("missed", 365 * 1440 - 1), ("ok", 1)]


async def test_listing_an_overdue_schedule_does_not_move_it(home, clock):
    home.workspace(toml=HALF_PAST)
    async with serving(home, clock) as clai:
        clock.step(3600)
        assert clai.info("job").next_run_at == clai.info("job").next_run_at == minutes(30)
        await clai.live(1)
        assert clai.history() == [("ok", 1)]


async def test_a_restart_fires_no_interval_early_and_delays_none(home, clock):
    home.workspace(toml="".join(f'[schedules.s{n}]\nevery = "1h"\nprompt = "p"\n' for n in range(100)))
    async with serving(home, clock) as clai:
        await clai.live(1800)
    async with serving(home, clock) as clai:
        await clai.live(1799)
        assert clai.runs() == []
        assert {info.next_run_at for info in clai.scheduler.infos(None)} == {minutes(60)}


async def test_a_restart_during_a_run_does_not_claim_its_slot_again(home, clock, model):
    home.workspace(toml=HALF_PAST)
    model.reply(model.hang())
    async with serving(home, clock) as clai:
        await clock.advance(1800)
        await eventually(lambda: model.prompts)
        for _ in range(5):
            await clock.advance(1)
    async with serving(home, clock) as clai:
        await clai.live(1)
        assert clai.history() == [("ok", 1)]


async def test_waking_from_suspend_catches_up_once_and_a_step_back_repeats_nothing(home, clock):
    home.workspace(toml=MINUTELY)
    async with serving(home, clock) as clai:
        clock.step(42 * 60)
        await clai.live(1)
        assert clai.history() == [("missed", 41), ("ok", 1)]
        clock.step(-600)
        await clai.live(60, times=11)
        assert [run.slot for run in clai.runs()[1:]] == [minutes(42), minutes(43)]


async def test_correcting_a_clock_that_was_years_ahead_does_not_stall_schedules(home, clock):
    home.workspace(toml=MINUTELY)
    async with serving(home, clock) as clai:
        clock.step(-1000 * 86400)
        await clai.live(60, times=2)
        assert clai.history() == [("ok", 1)]


@pytest.mark.parametrize("when", ['every = "30m"', 'cron = "30 8 * * *"'])
async def test_a_clock_that_was_reset_and_then_set_right_repeats_no_slot(home, clock, when):
    home.workspace(toml=f'[schedules.job]\n{when}\nprompt = "work"')
    async with serving(home, clock) as clai:
        await clai.live(1800)
        for years in (-50, 50):
            clock.step(years * 365 * 86400)
            await clai.live(1)
        assert clai.history() == [("ok", 1)]
        assert clai.info("job").next_run_at in (minutes(60), minutes(30 + 1440))


@pytest.mark.parametrize(
    ("cron", "day", "slot"), [("30 1 * * *", (11, 7), (5, 30)), ("30 2 * * *", (3, 14), (7, 0))]
)
async def test_a_fixed_time_fires_once_on_a_clock_change(home, cron, day, slot):
    home.workspace(toml=f'timezone = "America/New_York"\n[schedules.job]\ncron = "{cron}"\nprompt = "p"')
    async with serving(home, FakeClock(datetime(2027, *day, 4, tzinfo=UTC))) as clai:
        await clai.live(600, times=36)
        assert [run.slot for run in clai.runs()] == [datetime(2027, *day, *slot, tzinfo=UTC)]


async def test_a_single_time_fires_once_in_the_workspaces_zone(home, clock):
    job = '[schedules.job]\nat = 2027-03-01T09:30:00\nprompt = "p"\n'
    old = '[schedules.old]\nat = 2020-01-01T00:00:00\nprompt = "p"'
    home.workspace(toml=f'timezone = "Europe/Berlin"\n{job}{old}')
    async with serving(home, clock) as clai:
        await clai.live(1800, times=3)
        await clai.write(f'timezone = "UTC"\n{job}{old}')
        await clai.live(1800)
        assert [run.slot for run in clai.runs("job")] == [minutes(30)]
        assert clai.info("job").next_run_at is None
        assert clai.history("old") == [("missed", 1)]


async def test_a_long_run_skips_its_own_slots_and_holds_up_no_other(home, clock, model):
    slow = '[schedules.slow]\nevery = "5m"\nprompt = "dawdle"\n'
    home.workspace(toml=slow + MINUTELY)
    model.on("dawdle", model.hang())
    async with serving(home, clock) as clai:
        first = clai.scheduler.fire("work", "slow")
        await eventually(lambda: model.prompts)
        for _ in range(10):
            await clock.advance(60)
            await eventually(lambda: clai.runs("job")[-1].finished)
        assert clai.scheduler.fire("work", "slow").error == "The previous run had not finished."
        assert clai.history("job") == [("ok", 1)] * 10
        assert [status for status, _ in clai.history("slow")] == ["running", *["skipped"] * 3]
        await clock.advance(3000)
        assert "deadline of 1h" in (await clai.runtime.supervisor.wait(first.id)).error


async def test_waiting_for_a_person_does_not_count_against_the_deadline(home, clock, model):
    home.workspace(toml=HALF_PAST + 'timeout = "1m"')
    model.reply(call("ask_user", question="Go on?"))
    async with serving(home, clock) as clai:
        clai.scheduler.fire("work", "job")
        (request,) = await eventually(clai.runtime.inbox.pending)
        await clock.advance(900)
        clai.runtime.inbox.decide(Decide(request.id, "answer", "test", text="yes"))
        await clai.live(1)
        assert clai.history() == [("ok", 1)]


async def test_a_new_timing_counts_from_the_edit_and_a_new_prompt_keeps_the_slot(home, clock, model):
    home.workspace(toml=HALF_PAST)
    async with serving(home, clock) as clai:
        await clai.live(600)
        await clai.write(MINUTELY)
        await clai.live(30)
        await clai.write(MINUTELY.replace("work", "rest"))
        await clai.live(30)
        assert [run.slot for run in clai.runs()] == [minutes(11)]
        assert model.prompts[0].texts("user") == ["rest"]


async def test_a_schedule_removed_and_added_later_starts_afresh(home, clock):
    home.workspace(toml=MINUTELY)
    async with serving(home, clock) as clai:
        await clai.write("# none")
        await clai.live(3600)
        await clai.write(MINUTELY)
        await clai.live(59)
        assert clai.runs() == []


async def test_slots_under_broken_settings_are_counted_and_told_once(home, clock):
    home.workspace(toml=MINUTELY)
    async with serving(home, clock) as clai:
        await clai.write(MINUTELY + "oops")
        await clai.live(60, times=5)
        assert "workspace.toml" in clai.runs()[0].error
        assert [alert.title for alert in clai.alerts] == ["work: schedule job cannot run"]
        await clai.write(MINUTELY)
        await clai.live(60)
        assert clai.history() == [("missed", 5), ("ok", 1)]


async def test_settings_broken_across_a_restart_lose_no_slot(home, clock):
    home.workspace(toml=MINUTELY)
    async with serving(home, clock):
        pass
    home.workspace(toml="oops")
    async with serving(home, clock) as clai:
        await clai.live(60, times=5)
        await clai.write(MINUTELY)
        await clai.live(60)
        assert sum(count for _, count in clai.history()) == 6
        assert len([run for run in clai.runs() if run.started_at]) <= 2


async def test_slots_while_work_is_disabled_are_counted_and_never_run(home, clock, model):
    home.workspace(toml=MINUTELY)
    home.configure("enabled = false")
    async with serving(home, clock) as clai:
        await clai.live(60, times=5)
        with pytest.raises(UsageError, match="enabled = false"):
            clai.scheduler.fire("work", "job")
        assert not model.prompts
        home.configure()
        await clai.live(60)
        assert clai.history() == [("skipped", 5), ("ok", 1)]


async def test_a_full_disk_delays_a_slot_and_claims_it_once(home, clock):
    home.workspace(toml=f'[schedules.job]\ncron = "30 8 * * *"\nprompt = "{"long " * 20_000}"')
    async with serving(home, clock) as clai:
        clai.store.db.execute("PRAGMA max_page_count = 1")
        await clai.live(1800)
        assert clai.runtime.journal.problem and clai.runs() == []
        clai.store.db.execute("PRAGMA max_page_count = 1000000")
        await clai.live(1, times=2)
        assert clai.history() == [("ok", 1)]


async def test_schedules_due_together_are_claimed_in_one_transaction_and_idle_ticks_do_no_work(home, clock):
    for n in range(20):
        home.workspace(f"w{n}", HALF_PAST)
    async with serving(home, clock) as clai:
        statements = []
        clai.store.db.set_trace_callback(statements.append)
        await clai.live(1, times=20)
        assert not [sql for sql in statements if "schedules" in sql]
        statements.clear()
        await clai.live(1780)
        claims = [at for at, sql in enumerate(statements) if "INTO jobs" in sql][:20]
        assert len(claims) == 20 and "COMMIT" not in statements[claims[0] : claims[-1]]


async def test_a_preview_uses_the_workspaces_zone_and_explains_bad_input(home, clock):
    home.workspace(toml='timezone = "Asia/Tokyo"\n' + MINUTELY)
    async with serving(home, clock) as clai:
        preview = clai.scheduler.preview(PreviewSchedule("mondays", workspace="work", count=2))
        assert preview.words == "At 09:00, only on Monday"
        assert preview.times == ["2027-03-08T09:00:00+09:00", "2027-03-15T09:00:00+09:00"]
        with pytest.raises(UsageError, match="not a timezone"):
            clai.scheduler.preview(PreviewSchedule("1h", "Mars/Base"))
        with pytest.raises(UsageError, match="never comes"):
            clai.scheduler.preview(PreviewSchedule("0 0 30 2 *"))
        with pytest.raises(NotFound, match='Did you mean "job"'):
            clai.scheduler.fire("work", "jobs")
