import json

import pytest

from clai_tui.store.runs import Job
from tests.support.clock import serving
from tests.support.model import http_error

pytestmark = pytest.mark.anyio

JOB = '[schedules.job]\nevery = "1m"\nprompt = "work"\n'
CHECKED = JOB + 'check = "cat status"\n'


def last_prompt(model):
    return model.prompts[-1].texts("user")[-1]


async def test_each_run_starts_fresh_with_a_bounded_summary_of_the_last(home, clock, model):
    home.workspace(toml=JOB)
    model.on("work", lambda _: f"finding {len(model.prompts):03} " + "x" * 5000)
    async with serving(home, clock) as clai:
        await clai.live(60, times=200)
    sizes = [len(json.dumps(prompt.body)) for prompt in model.prompts]
    assert len(sizes) == 200 and sizes[-1] == sizes[1] < sizes[0] + 2300
    assert "finding 199" in last_prompt(model)


async def test_continue_chat_joins_the_main_chat(home, clock, model):
    home.workspace(toml=JOB + "continue_chat = true")
    async with serving(home, clock) as clai:
        supervisor = clai.runtime.supervisor
        supervisor.submit(Job(workspace="work", prompt="hello", chat=supervisor.current_chat("work")))
        await clai.settle()
        await clai.live(60, times=2)
    assert model.prompts[-1].texts("user") == ["hello", "work", "work"]


async def test_a_schedule_names_its_own_agent_and_model(home, clock, model):
    home.library_agent("auditor", 'instructions = "Count the beans."')
    home.workspace(toml=f'[team.auditor]\n{JOB}agent = "auditor"\nmodel = "local:other"')
    async with serving(home, clock) as clai:
        assert (await clai.fire("job")).agent == "auditor"
    assert model.prompts[0].body["model"] == "other"
    assert "Count the beans." in json.dumps(model.prompts[0].body)


async def test_a_check_wakes_the_model_only_on_a_change_and_gives_it_the_change(home, clock, model):
    status = home.workspace(toml=CHECKED) / "status"
    status.write_text("web up\ndb up\n")
    async with serving(home, clock) as clai:
        await clai.live(60, times=2)
        assert "db up" in last_prompt(model)
    async with serving(home, clock) as clai:
        await clai.live(60)
        status.write_text("web up\ndb down\n")
        await clai.live(60, times=2)
        assert "-db up\n+db down" in last_prompt(model)
        assert [run.status for run in clai.runs()] == ["ok", "skipped", "skipped", "ok", "skipped"]
        assert len(model.prompts) == 2 and clai.runs()[-1].usage.tokens == 0


async def test_a_changed_exit_code_alone_wakes_the_model(home, clock, model):
    folder = home.workspace(toml=JOB + 'check = "test -e flag"')
    async with serving(home, clock) as clai:
        await clai.live(60, times=2)
        (folder / "flag").touch()
        await clai.live(60)
        assert [run.status for run in clai.runs()] == ["ok", "skipped", "ok"]
        assert "Exit code 0, was 1" in last_prompt(model)


async def test_a_long_output_is_compared_whole(home, clock):
    status = home.workspace(toml=CHECKED) / "status"
    async with serving(home, clock) as clai:
        for middle in "aab":
            status.write_text("line\n" * 100_000 + middle + "line\n" * 100_000)
            await clai.live(60)
        assert [run.status for run in clai.runs()] == ["ok", "skipped", "ok"]


async def test_a_failed_run_leaves_the_change_pending(home, clock, model):
    status = home.workspace(toml=CHECKED) / "status"
    status.write_text("up\n")
    model.reply("noted", http_error(400))
    async with serving(home, clock) as clai:
        await clai.live(60)
        status.write_text("down\n")
        await clai.live(60, times=3)
        assert [run.status for run in clai.runs()] == ["ok", "failed", "ok", "skipped"]
        assert "-up\n+down" in last_prompt(model)


async def test_a_check_obeys_the_agents_policy(home, clock, model):
    home.workspace(toml='[agent]\nblock = ["cat"]\n' + CHECKED)
    async with serving(home, clock) as clai:
        run = await clai.fire("job")
    assert run.status == "blocked" and "The check was refused" in run.error and not model.prompts


async def test_a_check_that_hangs_fails_the_run(home, clock, model):
    home.workspace(toml=JOB + 'check = "sleep 600"\ntimeout = "0.1s"')
    async with serving(home, clock) as clai:
        run = await clai.fire("job")
    assert run.status == "failed" and "The check did not finish" in run.error and not model.prompts


async def test_a_command_alone_needs_no_model(home, clock, model):
    folder = home.workspace(toml='[schedules.job]\nevery = "1m"\ncommand = "echo x >> log; test ! -e flag"')
    async with serving(home, clock) as clai:
        await clai.live(60)
        (folder / "flag").touch()
        await clai.live(60)
        assert [run.status for run in clai.runs()] == ["ok", "failed"]
    assert (folder / "log").read_text() == "x\nx\n" and not model.prompts


@pytest.mark.parametrize("check", ["gerp ERROR log", "./probe.sh"])
async def test_a_check_that_cannot_be_run_fails_instead_of_staying_unchanged(home, clock, model, check):
    (home.workspace(toml=JOB + f'check = "{check}"') / "probe.sh").touch()
    async with serving(home, clock) as clai:
        run = await clai.fire("job")
        assert [alert.title for alert in clai.alerts] == ["work: schedule job failed"]
    assert "The check cannot be run" in run.error and not model.prompts
