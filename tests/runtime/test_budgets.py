import pytest

from clai_tui.demo.scripted_model import Say
from clai_tui.protocol import commands
from clai_tui.protocol.caps import GetCaps
from clai_tui.protocol.errors import UsageError
from tests.support.clock import FakeClock, eventually, serving
from tests.support.home import until

A_DOLLAR_PER_THOUSAND = "prices = { input = 1000.0, output = 0.0 }"


def spend(tokens):
    return lambda prompt: Say(calls=[("glob", {"pattern": f"{prompt.step}"})], tokens=(tokens, 0))


def test_an_unattended_run_waits_at_the_default_cap_until_it_is_raised_or_stopped(home, model):
    home.configure(provider=A_DOLLAR_PER_THOUSAND)
    home.workspace()
    model.on("go", spend(1000))
    run = home.start().begin(unattended=True)
    request = home.request()
    assert (request.kind, len(model.prompts)) == ("budget", 2) and "$2.00" in request.summary
    home.kill()
    assert home.start().request() == request
    home.decide(request)
    request = home.request()
    assert len(model.prompts) == 4 and "$4.00" in request.summary
    for wrong in "lots", "3", "nan":
        with pytest.raises(UsageError):
            home.decide(request, "answer", text=wrong)
    home.decide(request, "answer", text="$5")
    home.decide(home.request(), "deny")
    run = home.wait(run)
    assert (run.status, run.usage.cost_usd) == ("blocked", pytest.approx(5)) and "$5.00" in run.error


def test_a_token_cap_covers_a_model_with_no_price(home, model):
    home.workspace()
    model.on("go", spend(1_000_000))
    home.start().begin(unattended=True)
    assert "2,000,000 tokens" in home.request().summary and len(model.prompts) == 2


def test_a_helpers_spending_counts_against_its_callers_run(home, model):
    home.library_agent("reviewer")
    home.workspace(toml="[team.reviewer]\n[budget]\nrun_tokens = 2500")
    model.on("go", Say(calls=[("delegate", {"agent": "reviewer", "task": "dig"})], tokens=(1000, 0)))
    model.on("dig", spend(1000))
    run = home.start().begin()
    assert (home.request().agent, len(model.prompts)) == ("reviewer", 3)
    home.decide(home.request(), "deny")
    assert home.wait(run).status == "blocked" and len(model.prompts) == 3


def test_a_day_cap_holds_its_workspace_only_and_an_edit_lifts_it(home, model):
    home.configure(provider=A_DOLLAR_PER_THOUSAND)
    home.workspace(toml="[budget]\nday_usd = 1.0"), home.workspace("other")
    model.on("go", Say("done", tokens=(1000, 0)))
    assert home.start().run().status == "ok"
    run = home.begin()
    assert "workspace" in home.request().summary
    assert home.run(workspace="other").status == "ok"
    home.workspace(toml="[budget]\nday_usd = inf")
    assert home.wait(run).status == "ok"
    assert [cap.key for cap in home.call(GetCaps("work")).caps if cap.workspace] == ["day_tokens"]


def test_raising_the_fleet_cap_releases_every_run_that_waits_on_it(home, model):
    home.configure(provider=A_DOLLAR_PER_THOUSAND, tables="[budget]\nday_usd = 1.0")
    home.workspace("a"), home.workspace("b")
    model.on("go", Say("done", tokens=(1000, 0)))
    home.start().run(workspace="a")
    runs = [home.begin(workspace=name) for name in "ab"]
    until(lambda: len(home.call(commands.ListRequests())) == 2)
    home.decide(home.request(), "answer", text="10")
    assert [home.wait(run).status for run in runs] == ["ok", "ok"]

    def report(by):
        return {row.key: round(row.usage.cost_usd) for row in home.call(commands.GetUsage(by))}

    assert report("workspace") == {"a": 2, "b": 1}
    assert report("model") == {"local:scripted": 3}
    assert report("schedule") == {"a (chat)": 2, "b (chat)": 1}
    assert sum(report("day").values()) == 3


def test_a_persons_chat_goes_first_and_workspaces_take_turns(home, model):
    home.configure(provider="max_concurrent = 1")
    for name in "abc":
        home.workspace(name)
    model.on("hold", model.hang("x"))
    home.start().begin("hold", "c")
    until(lambda: model.prompts)
    runs = []
    for prompt in "a1", "a2", "a3", "b1", "c-person":
        runs.append(home.begin(prompt, prompt[0], new_chat=True, unattended="person" not in prompt))
        until(lambda: home.show(runs[-1]).status == "running")
    model.released.set()
    for run in runs:
        home.wait(run)
    assert [prompt.texts("user")[-1] for prompt in model.prompts] == [
        "hold",
        "c-person",
        "a1",
        "b1",
        "a2",
        "a3",
    ]


@pytest.mark.anyio
async def test_a_request_that_became_needless_during_downtime_is_withdrawn(home, model):
    home.configure('request_timeout = "3d"')
    home.workspace(toml='[budget]\nday_tokens = 1\n[schedules.job]\nevery = "7d"\nprompt = "go"')
    model.on("go", spend(1000), model.hang())
    async with serving(home, clock := FakeClock()) as live:
        live.scheduler.fire("work", "job")
        await eventually(live.runtime.inbox.pending)
    clock.step(86400)
    async with serving(home, clock) as live:
        await eventually(lambda: len(model.prompts) == 2)
        assert (live.history(), live.runtime.inbox.pending()) == ([("running", 1)], [])


def test_a_cap_raised_by_less_than_it_shows_asks_again(home, model):
    home.configure(provider=A_DOLLAR_PER_THOUSAND)
    home.workspace()
    model.on("go", spend(1000))
    home.start().begin(unattended=True)
    home.decide(home.request(), "answer", text="2.001")
    assert "Spent: $3.00" in home.request().detail


def test_a_cap_lowered_in_the_file_beats_an_earlier_raise(home, model):
    home.workspace(toml="[budget]\nday_tokens = 1000")
    model.on("go", Say("done", tokens=(1000, 0)))
    home.start().run()
    run = home.begin()
    home.decide(home.request(), "answer", text="1000000")
    home.wait(run)
    home.workspace(toml="[budget]\nday_tokens = 500")
    home.begin()
    assert "500 tokens" in home.request().summary


def test_a_cap_can_be_raised_in_a_workspace_named_like_a_secret(home, model):
    home.env["STAGE"] = "work"
    home.workspace(toml='[agent]\nenv = ["STAGE"]\n[budget]\nday_tokens = 0')
    run = home.start().begin()
    home.decide(home.request())
    assert home.wait(run).status == "ok"


@pytest.mark.anyio
async def test_a_schedule_stopped_at_a_day_cap_does_not_ask_again_that_day(home, model):
    home.workspace(toml='[budget]\nday_tokens = 0\n[schedules.job]\nevery = "7d"\nprompt = "go"')
    async with serving(home, clock := FakeClock()) as live:
        inbox = live.runtime.inbox
        live.scheduler.fire("work", "job")
        (request,) = await eventually(inbox.pending)
        inbox.decide(commands.Decide(request.id, "deny", "test"))
        await live.settle()
        for _ in range(2):
            again = await live.fire("job")
            assert (again.status, live.store.requests.of_task(again.id)) == ("blocked", [])
        await clock.advance(86400)
        live.scheduler.fire("work", "job")
        await eventually(inbox.pending)


@pytest.mark.anyio
async def test_a_run_waiting_at_a_day_cap_goes_on_the_next_day(home, model):
    home.configure('request_timeout = "3d"')
    home.workspace(toml='[budget]\nday_tokens = 1\n[schedules.job]\nevery = "7d"\nprompt = "go"')
    async with serving(home, FakeClock()) as live:
        await live.fire("job")
        live.scheduler.fire("work", "job")
        await eventually(live.runtime.inbox.pending)
        await live.live(86400)
        assert live.history() == [("ok", 1)] * 2
