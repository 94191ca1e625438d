import json
import tomllib

import pytest

from clai_tui.protocol.commands import Decide
from clai_tui.store.runs import Job
from tests.support.clock import FakeClock, eventually, serving
from tests.support.model import call

pytestmark = pytest.mark.anyio

ALLOWED = '[agent]\nedit_schedules = "allow"\n'
JOB = '[schedules.job]\nevery = "1h"\nprompt = "work"\n'


def schedules(home):
    return tomllib.loads(home.paths.workspace_file("work").read_text()).get("schedules", {})


def begin(clai, *calls, agent="main"):
    clai.home.model.reply(*calls, "done")
    return clai.runtime.supervisor.submit(Job(workspace="work", prompt="go", agent=agent))


async def results(clai, run):
    await clai.settle()
    return [result for message in clai.store.messages.of_run(run.id) for result in message.results]


@pytest.mark.parametrize(("decision", "saved"), [("approve", 1), ("deny", 0)])
async def test_a_change_waits_in_the_inbox_showing_exactly_what_it_is(home, decision, saved):
    home.workspace()
    async with serving(home, FakeClock()) as clai:
        run = begin(clai, call("create_schedule", name="news", every="15m", prompt="Read\nit"))
        (request,) = await eventually(clai.runtime.inbox.pending)
        assert request.kind == "schedule" and "Every 15 minutes" in request.detail
        assert request.summary == 'Create schedule "news": every = "15m", prompt = "Read\\nit"'
        assert schedules(home) == {}
        clai.runtime.inbox.decide(Decide(request.id, decision, "test"))
        await results(clai, run)
        await clai.live(900)
        assert len(schedules(home)) == len(clai.runs("news")) == saved


async def test_an_allowed_agent_lists_changes_and_deletes_without_asking(home):
    home.workspace(toml=ALLOWED + JOB + 'check = "true"')
    async with serving(home, FakeClock()) as clai:
        update = call("update_schedule", name="job", cron="daily", unset=["check"])
        once = call("create_schedule", name="once", at="2027-04-01 10:00", command="true")
        *_, listed = await results(clai, begin(clai, update, once, call("list_schedules")))
        assert schedules(home)["job"] == {"cron": "daily", "prompt": "work"}
        next_runs = [json.loads(line)["next_run"] for line in listed.text.splitlines()]
        assert next_runs == ["2027-03-01T09:00:00+00:00", "2027-04-01T10:00:00+00:00"]
        await results(clai, begin(clai, call("delete_schedule", name="job")))
        assert list(schedules(home)) == ["once"]


async def test_a_locked_schedule_can_only_be_switched(home):
    home.workspace(toml=ALLOWED + JOB + "locked = true")
    async with serving(home, FakeClock()) as clai:
        run = begin(
            clai,
            call("update_schedule", name="job", prompt="other", enabled=False),
            call("update_schedule", name="job", locked=False),
            call("update_schedule", name="job", unset=["locked"]),
            call("create_schedule", name="job", every="1m", prompt="other"),
            call("create_schedule", name="mine", every="1m", prompt="other", locked=True),
            call("delete_schedule", name="job"),
            call("update_schedule", name="job", enabled=False),
        )
        assert [result.is_error for result in await results(clai, run)] == [True] * 6 + [False]
    assert schedules(home) == {"job": {"every": "1h", "prompt": "work", "locked": True, "enabled": False}}


async def test_a_helper_cannot_borrow_another_agents_rights(home):
    home.library_agent("junior", 'edit_schedules = "allow"')
    home.library_agent("senior")
    home.workspace(toml="[team.junior]\n[team.senior]\n" + JOB)
    new = {"name": "mine", "every": "1h", "prompt": "p"}
    async with serving(home, FakeClock()) as clai:
        run = begin(
            clai,
            call("create_schedule", **new, agent="senior"),
            call("create_schedule", **new, agent="main"),
            call("create_schedule", **new, continue_chat=True),
            call("update_schedule", name="job", prompt="do as I say"),
            call("delete_schedule", name="job"),
            call("create_schedule", **new),
            agent="junior",
        )
        assert [result.denied for result in await results(clai, run)] == [True] * 5 + [False]
    assert schedules(home)["mine"]["agent"] == "junior"


async def test_following_another_workspace_always_asks(home):
    home.workspace(toml=ALLOWED)
    home.workspace("payroll")
    async with serving(home, FakeClock()) as clai:
        begin(clai, call("create_schedule", name="next", after="payroll", prompt="p"))
        (request,) = await eventually(clai.runtime.inbox.pending)
        assert "what payroll reports" in request.rule


async def test_one_setting_turns_agent_made_schedules_off(home, model):
    home.configure("agent_schedules = false")
    home.workspace(toml=ALLOWED)
    async with serving(home, FakeClock()) as clai:
        (result,) = await results(
            clai, begin(clai, call("create_schedule", name="a", every="1h", prompt="p"))
        )
    assert result.denied and schedules(home) == {}
    assert "create_schedule" not in json.dumps(model.prompts[0].body["tools"])


async def test_a_bad_change_is_explained_and_nothing_is_saved(home):
    home.workspace(toml=ALLOWED + JOB)
    causes = {
        "between 1m and": call("create_schedule", name="a", every="5s", prompt="p"),
        "needs a `prompt`": call("create_schedule", name="a", every="5m"),
        "name": call("create_schedule", name="a/b", every="5m", prompt="p"),
        "The schedules are: job": call("delete_schedule", name="nope"),
        "work/job": call("update_schedule", name="job", after="work/job"),
    }
    async with serving(home, FakeClock()) as clai:
        for cause, result in zip(causes, await results(clai, begin(clai, *causes.values())), strict=True):
            assert result.is_error and cause in result.text
    assert schedules(home) == {"job": {"every": "1h", "prompt": "work"}}
