"""Which deliveries run, and when. The endpoint is in tests/server."""

import tomllib

import pytest

from clai_tui.protocol.commands import PauseSchedules
from clai_tui.protocol.errors import Conflict, TooManyRequests, Unavailable
from clai_tui.protocol.webhooks import Delivery
from clai_tui.runtime.schedules import webhooks
from clai_tui.runtime.schedules.claims import TRIGGER_BURST
from clai_tui.store.runs import Job
from tests.support.clock import serving
from tests.support.model import call

pytestmark = pytest.mark.anyio

HOOK = ("work", "job")
JOB = '[schedules.job]\nwebhook = true\nprompt = "Triage"\n'


def deliver(clai, id):
    delivery = Delivery(id=str(id), event=None, at=clai.clock.now(), payload=f"<{id}>")
    return clai.scheduler.webhooks.accept(HOOK, delivery)


def payloads(model):
    return [prompt.texts("user")[-1].splitlines()[-2] for prompt in model.prompts]


async def test_each_delivery_gets_one_run_in_order_at_the_pace_of_triggers(home, model, clock):
    home.workspace(toml=JOB)
    async with serving(home, clock) as clai:
        for n in range(TRIGGER_BURST + 2):
            deliver(clai, n)
        await clai.settle()
        assert len(clai.runs()) == TRIGGER_BURST
        await clai.live(60, times=3)
        assert payloads(model) == [f"<{n}>" for n in range(TRIGGER_BURST + 2)]
        earlier, new = deliver(clai, 0)
        assert (earlier.run, new) == (clai.runs()[0].id, False)
        await clai.live(webhooks.REMEMBERED_SECONDS)
        assert deliver(clai, 0)[1]


async def test_deliveries_outlast_a_pause_broken_settings_and_a_restart(home, model, clock, monkeypatch):
    home.workspace(toml=JOB + "enabled = false")
    async with serving(home, clock) as clai:
        opened = await clai.scheduler.webhooks.open(HOOK, clai.runtime.secrets, rotate=False)
        deliver(clai, "paused")
        monkeypatch.setattr(webhooks, "MOST_A_MINUTE", 1)
        with pytest.raises(TooManyRequests, match="a minute"):
            deliver(clai, "hasty")
        await clai.write("[broken")
    async with serving(home, clock) as clai:
        await clai.live(webhooks.REMEMBERED_SECONDS + 3600)
        assert clai.scheduler.webhooks.find(opened.path.split("/")[-1], clai.runtime.secrets)
        deliver(clai, "broken")
        monkeypatch.setattr(webhooks, "MOST_WAITING", 2)
        with pytest.raises(TooManyRequests, match="waiting"):
            deliver(clai, "overflow")
        assert "refusing deliveries" in clai.alerts[-1].title and not clai.runs()
        await clai.write(JOB + "enabled = false")
        clai.scheduler.pause(PauseSchedules(False, *HOOK))
        await clai.settle()
        assert payloads(model) == ["<paused>", "<broken>"]


async def test_an_agent_can_pause_a_webhook_but_not_open_redirect_or_resume_one(home, model, clock):
    folder = home.workspace(toml='[agent]\nedit_schedules = "allow"\n' + JOB)
    model.reply(
        call("create_schedule", name="mine", webhook=True, prompt="mine"),
        call("update_schedule", name="job", prompt="mine"),
        call("update_schedule", name="job", enabled=False),
        call("update_schedule", name="job", enabled=True),
        call("delete_schedule", name="job"),
    )
    async with serving(home, clock) as clai:
        clai.runtime.supervisor.submit(Job(workspace="work", prompt="go"))
        await clai.settle()
    schedules = tomllib.loads((folder / ".clai/workspace.toml").read_text())["schedules"]
    assert schedules == {"job": {"webhook": True, "prompt": "Triage", "enabled": False}}


async def test_a_new_schedule_inherits_no_url_from_a_removed_one_of_its_name(home, clock):
    home.workspace(toml=JOB)
    async with serving(home, clock) as clai:
        opened = await clai.scheduler.webhooks.open(HOOK, clai.runtime.secrets, rotate=False)
        await clai.write('title = "Empty"')
        await clai.write(JOB)
        assert clai.info("job").when == "When its webhook is called"
        assert not clai.scheduler.webhooks.find(opened.path.split("/")[-1], clai.runtime.secrets)
        await clai.scheduler.webhooks.open(HOOK, clai.runtime.secrets, rotate=False)
        assert len(clai.runtime.secrets.names()) == 1


async def test_no_accepted_delivery_is_left_behind_by_a_move(home, model, clock):
    home.workspace(toml=JOB + "enabled = false")
    async with serving(home, clock) as clai:
        holds = clai.runtime.hosts.holds
        deliver(clai, "waiting")
        with pytest.raises(Conflict, match="work/job wait for their runs"):
            holds.hold("work", "transfer")
        clai.scheduler.pause(PauseSchedules(False, *HOOK))
        await clai.settle()
        holds.hold("work", "transfer")
        with pytest.raises(Unavailable, match="being moved"):
            deliver(clai, "late")
        assert "refusing deliveries" in clai.alerts[-1].title and payloads(model) == ["<waiting>"]
