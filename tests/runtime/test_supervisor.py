import pytest

from clai_tui.demo.scripted_model import Say
from clai_tui.protocol import commands
from clai_tui.protocol.errors import NotFound, UsageError
from clai_tui.protocol.events import Delta, RunChanged, TranscriptSnapshot
from tests.support.clock import FakeClock, serving
from tests.support.home import results, until
from tests.support.model import call, http_error


def streamed(home, run, wanted):
    """Follow a run until its draft reads `wanted`."""
    text = ""
    stream = home.client.subscribe(commands.FollowTranscript(run=run.id))
    for event in stream:
        deltas = event.drafts if isinstance(event, TranscriptSnapshot) else [event]
        text += "".join(delta.text for delta in deltas if isinstance(delta, Delta))
        if text == wanted:
            stream.close()


def test_workspaces_run_side_by_side_and_a_chat_one_at_a_time(home, model):
    home.workspace("a"), home.workspace("b")
    model.on("slow", model.hang("first"))
    first, second = home.start().begin("slow", "a"), home.begin("then this", "a")
    assert home.run("elsewhere", "b").status == "ok"
    assert (home.show(first).status, home.show(second).status) == ("running", "queued")
    model.released.set()
    assert home.wait(second).status == "ok"
    assert [m["content"] for m in model.prompts[-1].body["messages"][1:]] == ["slow", "first", "then this"]


def test_cancel_keeps_partial_text_and_a_queued_prompt(home, model):
    home.workspace()
    model.reply(model.hang("So far so"))
    run, queued = home.start().begin(), home.begin("a long and careful prompt")
    streamed(home, run, "So far so")
    assert home.call(commands.CancelRun(queued.id)).status == "cancelled"
    ended = home.call(commands.CancelRun(run.id))
    assert (ended.status, ended.output) == ("cancelled", "So far so")
    assert ended.usage.input_tokens > 0
    assert "a long and careful prompt" in home.show(queued).messages[0].text
    home.run("go on")
    assert model.prompts[-1].texts("assistant") == ["So far so"]
    assert model.prompts[-1].texts("user") == ["go", "go on"]


def test_cancel_works_at_any_moment(home, model):
    home.workspace()
    model.on("busy", lambda prompt: call("bash", command=f"echo {prompt.step}"))
    home.start()
    for steps in range(8):
        run, seen = home.begin("busy"), len(model.prompts)
        until(lambda: len(model.prompts) >= seen + steps)  # noqa: B023
        assert home.call(commands.CancelRun(run.id)).status == "cancelled"
        shown = home.show(run)
        assert len(results(shown)) == sum(len(m.calls) for m in shown.messages)


def test_a_helper_has_its_own_prompt_and_rights_and_its_usage_counts(home, model, tmp_path):
    (private := tmp_path / "private").mkdir()
    (private / "key").write_text("for the main agent only")
    home.library_agent("reviewer", 'instructions = "Review hard."')
    home.workspace(toml=f'[agent]\nread = ["{private}"]\n[team.reviewer]\ncontext = "Only nginx."')
    delegate = Say(calls=[("delegate", {"agent": "reviewer", "task": "look"})], tokens=(1000, 1))
    read = Say(calls=[("read_file", {"path": str(private / "key")})], tokens=(2000, 2))
    model.reply(delegate, read, Say("could not", tokens=(3000, 3)), Say("all good", tokens=(4000, 4)))
    run = home.start().run()
    (task,) = run.tasks
    assert "Review hard.\n\nOnly nginx." in model.prompts[1].texts("system")[0]
    assert "delegate" not in [tool["function"]["name"] for tool in model.prompts[1].body["tools"]]
    assert "main agent only" not in results(task)[0]
    assert (task.status, run.status) == ("warnings", "warnings")
    assert (task.usage.input_tokens, run.usage.input_tokens, run.usage.output_tokens) == (5000, 10000, 10)
    assert [listed.id for listed in home.call(commands.ListRuns())] == [run.id]


def test_a_failed_helper_flags_the_card_even_when_glossed_over(home, model):
    home.library_agent("reviewer")
    home.workspace(toml="[team.reviewer]")
    model.reply(
        call("delegate", agent="reviewer", task="look"), http_error(400, "no such model"), "All fine!"
    )
    run = home.start().run()
    assert run.status == "warnings" and "no such model" in run.notices[0]
    assert home.card().needs_attention


def test_cancel_reaches_helpers_and_a_waiting_caller_holds_no_slot(home, model):
    home.configure(provider="max_concurrent = 1")
    home.library_agent("reviewer")
    home.workspace(toml="[team.reviewer]")
    model.reply(call("delegate", agent="reviewer", task="look"), model.hang())
    run = home.start().begin()
    until(lambda: len(model.prompts) == 2)
    home.call(commands.CancelRun(run.id))
    assert [task.status for task in home.show(run).tasks] == ["cancelled"]


def test_delegation_stops_at_four_levels(home, model):
    home.library_agent("echo", 'delegates = ["echo"]')
    home.workspace(toml="[team.echo]")
    model.on("deeper", call("delegate", agent="echo", task="deeper"), "back")
    run, depth = home.start().run("deeper"), 0
    while run.tasks:
        run, depth = run.tasks[0], depth + 1
    assert depth == 4 and "stops at 4 levels" in results(run)[0]


def test_nothing_runs_while_disabled_and_work_goes_on_after(home, model):
    folder = home.workspace()

    def disable_then_call(prompt):
        home.configure("enabled = false")
        return call("write_file", path="late", content="x")

    model.reply(disable_then_call, "done")
    run = home.start().begin()
    until(lambda: any("On hold" in m.text for m in home.show(run).messages))
    for command in commands.StartRun("hi", "work"), commands.ListModels("local"):
        with pytest.raises(UsageError, match="enabled = false"):
            home.call(command)
    assert not (folder / "late").exists()
    home.configure()
    assert home.wait(run).status == "ok" and (folder / "late").exists()


def test_broken_settings_stop_only_their_workspace(home):
    home.workspace("good"), home.workspace("bad", '[agent]\nshel = "off"')
    assert home.start().run(workspace="good").status == "ok"
    with pytest.raises(UsageError, match=r"workspace.toml.*2.*shell"):
        home.begin(workspace="bad")
    assert home.card("bad").state == "broken"


@pytest.mark.parametrize(
    ("options", "error", "cause"),
    [
        ({"prompt": " \n"}, UsageError, "empty"),
        ({"prompt": "x" * 4_000_001}, UsageError, "over 4,000,000"),
        ({"model": "nowhere:m"}, NotFound, 'no provider "nowhere"'),
        ({"model": "gpt"}, UsageError, "provider:model"),
        ({"workspace": "wrok"}, NotFound, "work"),
    ],
    ids=["empty", "huge", "provider", "model", "workspace"],
)
def test_a_run_that_cannot_work_is_refused_with_the_cause(home, options, error, cause):
    home.workspace()
    with pytest.raises(error, match=cause):
        home.start().begin(**options)


def test_a_new_workspace_inherits_nothing_from_a_removed_namesake(home, model):
    home.workspace()
    model.reply(model.hang())
    old = home.start().begin("old secret plans")
    until(lambda: model.prompts)
    home.call(commands.RemoveWorkspace("work"))
    assert home.show(old).status == "cancelled"
    home.call(commands.CreateWorkspace("work"))
    new = home.run("new")
    assert model.prompts[-1].texts("user") == ["new"]
    assert [run.id for run in home.call(commands.ListRuns("work"))] == [new.id]


def test_a_flag_outlasts_quiet_runs_until_it_is_seen(home, model):
    home.workspace()
    model.reply(call("report", status="alert", summary="disk at 99%"), "see report", "nothing new")
    home.start().run(unattended=True)
    home.run(unattended=True)
    card = home.card()
    assert (card.state, card.headline, card.recent) == ("alert", "disk at 99%", ("alert", "ok"))
    home.call(commands.MarkSeen("work"))
    card = home.card()
    assert (card.state, card.needs_attention, card.unread) == ("ok", False, False)


def test_keys_reach_no_transcript_database_or_log(home, model):
    key = "sk-dummy-0123456789"
    home.env["LOCAL_KEY"] = key
    home.configure(provider='api_key_env = "LOCAL_KEY"')
    (home.workspace() / "notes").write_text(f"key: {key}")
    model.reply(call("read_file", path="notes"), http_error(401, f"Incorrect key {key}"))
    run = home.start().run(f"my key is {key}")
    assert "[secret]" in results(run)[0] and run.status == "failed"
    home.kill()
    assert not [f for f in home.paths.state.iterdir() if f.is_file() and key.encode() in f.read_bytes()]


@pytest.mark.anyio
async def test_a_fault_while_recording_a_runs_end_fails_that_run_alone(home, model):
    def faulty(event):
        if isinstance(event, RunChanged) and event.run.output == "poison":
            raise RuntimeError("a bug")

    home.workspace(toml='[schedules.job]\nevery = "7d"\nprompt = "go"')
    model.reply("poison", "fine")
    async with serving(home, FakeClock()) as live:
        live.runtime.journal.reactors.append(faulty)
        assert "a bug" in (await live.fire("job")).error
        assert (await live.fire("job")).output == "fine"


@pytest.mark.anyio
async def test_a_file_name_that_is_not_unicode_can_be_in_a_notice_and_an_error(home):
    async def preflight(active):
        active.notice("skipped caf\udce9")
        raise UsageError("cannot read caf\udce9")

    home.workspace(toml='[schedules.job]\nevery = "7d"\nprompt = "go"')
    async with serving(home, FakeClock()) as live:
        live.runtime.supervisor.preflight = preflight
        run = await live.fire("job")
        assert (run.notices, run.error) == (("skipped caf?",), "cannot read caf?")


@pytest.mark.anyio
async def test_nothing_of_an_unwatched_run_stays_in_memory(home):
    home.workspace(toml='[schedules.job]\nevery = "7d"\nprompt = "go"')
    async with serving(home, FakeClock()) as live:
        run, runtime = await live.fire("job"), live.runtime
        for part in runtime.supervisor, runtime.inbox, runtime.services.drafts, runtime.services.steps:
            assert run.id not in repr(vars(part))


def test_a_run_on_the_last_good_config_says_so(home):
    home.workspace()
    home.start().configure("enabeld = false")
    run = home.run()
    assert run.status == "ok" and "last good" in run.notices[0] and "enabeld" in run.notices[0]
