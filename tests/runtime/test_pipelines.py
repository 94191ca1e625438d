import pytest

from clai_tui.protocol.commands import CancelRun, Decide
from clai_tui.protocol.errors import UsageError
from clai_tui.protocol.pipelines import ListPipelines, ShowPipelineRun, StartPipeline
from clai_tui.runtime import pipelines
from clai_tui.store.runs import Job
from tests.support.clock import FakeClock, eventually, serving
from tests.support.home import until
from tests.support.model import bash, call, http_error

BUILD = """
[[pipelines.build]]
name = "outline"
model = "local:small"
prompt = "Outline {input}"
[[pipelines.build]]
name = "draft"
agent = "writer"
prompt = "Draft {prev}"
[[pipelines.build]]
prompt = 'Polish {prev} from {outline} as {"step": "{step}"}'
"""


@pytest.fixture(autouse=True)
def build(home, model):
    home.configure(provider="retries = 0", tables=BUILD)
    home.library_agent("writer", 'instructions = "You are the writer."')
    home.workspace(toml="[team.writer]")
    for prompt, reply in (("Outline", "points {input}"), ("Draft", "text"), ("Polish", "final")):
        model.on(prompt, reply)


def asked(model):
    return [prompt.texts("user")[-1] for prompt in model.prompts]


async def finished(clai, run=None):
    run = run or clai.runtime.pipelines.start("build", "logs", "work", False)
    await clai.settle()
    return clai.runtime.transcripts.show(clai.store.runs.get(run.id))


def test_the_command_runs_each_step_with_its_agent_and_model_and_prints_the_last_reply(home, model):
    model.on("Outline", call("write_file", path="notes.md", content="kept"), "points {input}")
    done = home.start().clai("pipeline", "-w", "work", "build", "-", stdin="logs {prev}")
    assert done.stdout == "final\n"
    told = [
        "Step 1 of 3: outline (local:small)",
        "write_file",
        "points",
        "Step 2 of 3: draft (writer)",
        "step3",
    ]
    assert sorted(told, key=done.stderr.index) == told
    assert asked(model)[1:] == [
        "Outline logs {prev}",
        "Draft points {input}",
        'Polish text from points {input} as {"step": "step3"}',
    ]
    assert [prompt.body["model"] for prompt in model.prompts] == ["small", "small", "scripted", "scripted"]
    assert "You are the writer." in model.prompts[2].texts("system")[0]
    assert (home.paths.workspaces / "work/notes.md").read_text() == "kept"

    model.on("Draft", http_error(400, "no drafts today"))
    run = home.json("pipeline", "-w", "work", "build", "logs", code=1)
    assert run["status"] == "failed" and '"draft"' in run["error"] and "no drafts today" in run["error"]
    steps = home.call(ShowPipelineRun(run["id"])).steps
    assert [step.run and step.run.status for step in steps] == ["ok", "failed", None]
    assert run["usage"]["input_tokens"] == steps[0].run.usage.input_tokens > 0
    assert "outline (local:small) > draft (writer) > step3" in home.clai("pipeline").stdout


def test_after_a_crash_it_goes_on_with_the_steps_it_began_with_and_repeats_no_finished_one(home, model):
    model.on("Draft", model.hang("half"))
    run = home.start().call(StartPipeline("build", "logs", "work"))
    until(lambda: len(model.prompts) == 2)
    home.kill()
    home.configure(tables='[[pipelines.build]]\nprompt = "Other {input}"\nagent = "stranger"')
    model.on("Draft", "text")
    ended = home.start().wait(run)
    assert (ended.status, ended.output) == ("ok", "final")
    assert [text.split()[0] for text in asked(model)] == ["Outline", "Draft", "Draft", "Polish"]
    assert [message.role for message in ended.messages] == ["user", "notice", "notice", "notice", "assistant"]

    assert '"stranger"' in home.call(ListPipelines("work"))[0].problem
    with pytest.raises(UsageError, match='did you mean "build"'):
        home.call(StartPipeline("biuld", "logs", "work"))
    home.configure(tables=BUILD)
    with pytest.raises(UsageError, match="needs an input"):
        home.call(StartPipeline("build", " ", "work"))
    with pytest.raises(UsageError, match='"writer", who is not on the team of default'):
        home.call(StartPipeline("build", "logs"))
    assert len(model.prompts) == 4

    model.on("Draft", model.hang("half"))
    run = home.call(StartPipeline("build", "logs", "work"))
    until(lambda: len(model.prompts) == 6)
    assert home.call(CancelRun(run.id)).status == "cancelled"
    cancelled = home.show(run)
    assert [step.status for step in cancelled.tasks] == ["ok", "cancelled"]
    assert not any("Never sent" in message.text for message in cancelled.messages)


@pytest.mark.anyio
async def test_a_steps_denial_and_alert_are_the_pipelines_and_a_blocked_step_ends_it(home, model):
    model.on("Outline", bash("rm notes.md"), call("report", status="alert", summary="Look at this"), "points")
    model.on("Polish", call("report", status="quiet", summary="Nothing"), "final")
    async with serving(home, FakeClock()) as clai:
        run = clai.runtime.pipelines.start("build", "logs", "work", False)
        (request,) = await eventually(clai.runtime.inbox.pending)
        assert clai.store.runs.get(run.id).status == "waiting"
        clai.runtime.inbox.decide(Decide(request.id, "deny", "test"))
        run = await finished(clai, run)
        assert (run.status, run.outcome, run.summary) == ("warnings", "alert", "Look at this")

        model.on("Outline", call("report", status="blocked", summary="No access"), "sorry")
        run = await finished(clai)
        assert (run.status, len(run.tasks)) == ("blocked", 1) and "No access" in run.error


@pytest.mark.anyio
async def test_the_runs_cap_covers_all_steps_and_a_prompt_cannot_grow_without_bound(home, model, monkeypatch):
    home.workspace(toml="[team.writer]\n[budget]\nrun_tokens = 10")
    async with serving(home, FakeClock()) as clai:
        run = clai.runtime.pipelines.start("build", "logs", "work", False)
        (request,) = await eventually(clai.runtime.inbox.pending)
        clai.runtime.inbox.decide(Decide(request.id, "deny", "test"))
        assert (await finished(clai, run)).status == "blocked" and len(model.prompts) == 1

        await clai.write("[team.writer]")
        monkeypatch.setattr(pipelines, "LONGEST_PROMPT", 15)
        assert 'step "draft" is over 15 characters' in (await finished(clai)).error


@pytest.mark.anyio
async def test_a_schedule_runs_a_pipeline_unattended_and_a_refused_key_pauses_it(home, model):
    home.workspace(toml='[team.writer]\n[schedules.job]\nevery = "1h"\npipeline = "build"\nprompt = "logs"')
    async with serving(home, FakeClock()) as clai:
        await clai.live(3600, times=2)
        assert [(run.output, run.title) for run in clai.runs("job")] == [("final", "build: logs")] * 2
        assert asked(model)[::3] == ["Outline logs"] * 2
        assert all(step.unattended for step in clai.store.runs.tasks(clai.runs()[0].id))
        model.on("Draft", http_error(401))
        await clai.live(3600)
        assert "refused its key" in clai.info("job").paused_reason


@pytest.mark.anyio
async def test_an_agent_cannot_reach_a_teammate_through_a_pipeline_that_it_could_not_delegate_to(home, model):
    home.workspace(toml='[agent]\nedit_schedules = "allow"\ndelegates = []\n[team.writer]')
    model.on("plan", call("create_schedule", name="job", every="1h", pipeline="build"), "done")
    async with serving(home, FakeClock()) as clai:
        run = await finished(clai, clai.runtime.supervisor.submit(Job(workspace="work", prompt="plan")))
        assert any('runs as "writer"' in r.text for message in run.messages for r in message.results)
        assert not clai.scheduler.infos("work")


def test_check_names_the_line_of_each_mistake_in_a_template(home):
    steps = BUILD.replace("{input}", "{inptu} {draft}") + '[[pipelines.build]]\nname = "draft"'
    home.configure(tables=steps)
    done = home.clai("check", code=2)
    said = done.stdout + done.stderr
    assert 'config.toml:11: pipelines.build: the step "outline" uses {inptu}' in said
    assert 'did you mean "input"?' in said and "{draft}, which has not run by then" in said
    assert 'config.toml:19: pipelines.build: two steps are called "draft"' in said
