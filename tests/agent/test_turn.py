import json

import pytest

from clai_tui.demo.scripted_model import Raw, Say, chunk
from clai_tui.protocol.commands import CancelRun, ListAudit
from tests.support.home import results, until
from tests.support.model import bash, call, http_error


@pytest.fixture
def work(home):
    folder = home.workspace()
    home.start()
    return folder


def raw_call(name, arguments, finish="tool_calls"):
    calls = [{"index": 0, "id": "c", "function": {"name": name, "arguments": arguments}}]
    return Raw([chunk({"tool_calls": calls}, finish), b"data: [DONE]\n\n"])


def test_a_turn_runs_its_calls_in_order_and_sums_its_usage(home, model, work):
    calls = [("write_file", {"path": "a.txt", "content": "one\n"}), ("bash", {"command": "cat a.txt"})]
    model.reply(Say(calls=calls, tokens=(900, 10)), Say("It says one.", tokens=(1000, 5)))
    run = home.run()
    assert (run.status, run.output, run.model) == ("ok", "It says one.", "local:scripted")
    assert "one" in model.prompts[1].texts("tool")[1]
    assert (run.usage.input_tokens, run.usage.output_tokens) == (1900, 15)
    assert [m.role for m in run.messages] == ["user", "assistant", "tool", "tool", "assistant"]


def test_each_request_extends_the_one_before(home, model, work):
    model.reply(call("glob", pattern="*"), "first", "second")
    home.run("one")
    home.run("two")
    for before, after in zip(model.prompts, model.prompts[1:], strict=False):
        assert after.body["messages"][: len(before.body["messages"])] == before.body["messages"]
        assert after.body["tools"] == before.body["tools"]


def test_a_new_chat_starts_without_history(home, model, work):
    home.run("one")
    home.run("two", new_chat=True)
    home.run("three")
    assert model.prompts[-1].texts("user") == ["two", "three"]


@pytest.mark.parametrize(
    ("reply", "hint"),
    [
        (call("bsh", command="ls"), 'no tool "bsh". The tools are: bash'),
        (call("bash"), "missing required field `command`"),
        (call("bash", command="ls", shell="zsh"), "unknown field `shell`"),
        (call("report", status="fine", summary="x"), "Invalid enum value"),
        (raw_call("bash", "[1]"), "Bad arguments"),
        (raw_call("write_file", '{"path": "a", "content": "cut', "length"), "smaller pieces"),
        (raw_call("write_file", '{"path": "a", "content": "cut', "stop"), "smaller pieces"),
    ],
)
def test_a_bad_call_goes_back_to_the_model(home, model, work, reply, hint):
    model.reply(reply, "corrected")
    run = home.run()
    assert (run.status, run.output) == ("ok", "corrected")
    assert hint in model.prompts[1].texts("tool")[0]
    assert not (work / "a").exists()
    assert home.call(ListAudit())[0].decision == "invalid"
    for message in model.prompts[1].body["messages"]:
        assert all(
            isinstance(json.loads(c["function"]["arguments"]), dict) for c in message.get("tool_calls", [])
        )


@pytest.mark.parametrize(
    ("said", "status", "outcome"),
    [
        ("quiet", "ok", "quiet"),
        ("done", "ok", "ok"),
        ("alert", "ok", "alert"),
        ("blocked", "blocked", "blocked"),
        ("failed", "failed", "failed"),
    ],
)
def test_a_report_decides_the_outcome(home, model, work, said, status, outcome):
    model.reply(call("report", status=said, summary="the gist"), "bye")
    run = home.run()
    assert (run.status, run.report.summary, run.output) == (status, "the gist", "bye")
    card = home.card()
    assert (card.state, card.headline) == (outcome, "the gist")
    assert card.needs_attention == (said in ("alert", "blocked", "failed"))


def test_an_empty_reply_fails_the_run_and_the_chat_goes_on(home, model, work):
    model.reply("\n\n")
    assert "empty reply" in home.run().error
    assert home.run("again").status == "ok"
    assert model.prompts[-1].texts("assistant") == []


def test_a_reply_cut_at_the_output_limit_is_a_warning(home, model, work):
    model.reply(Raw([chunk({"content": "half"}, "length"), b"data: [DONE]\n\n"]))
    run = home.run()
    assert (run.status, run.output) == ("warnings", "half")


@pytest.mark.parametrize("patterns", [["*.a"], ["*.a", "*.b"]])
def test_calls_repeated_without_progress_are_stopped(home, model, work, patterns):
    model.on("go", lambda prompt: call("glob", pattern=patterns[prompt.step % len(patterns)]))
    run = home.run()
    assert run.status == "failed" and "same calls" in run.error
    assert len(model.prompts) == 5 * len(patterns)


def test_a_repeated_call_whose_result_changes_goes_on(home, model, work):
    model.reply(*[bash("echo x >> n; wc -l < n")] * 7, "done")
    assert home.run().status == "ok"


def test_retries_are_visible_and_drop_the_half_reply(home, model, work):
    broken = Raw([chunk({"content": "half"})])
    model.reply(http_error(429, "slow down", {"Retry-After": "0"}), broken, "whole")
    run = home.run()
    assert (run.status, run.output) == ("ok", "whole")
    remarks = [m.text for m in run.messages if m.role == "notice"]
    assert "Retry 1 of 4 in 0 s" in remarks[0] and "slow down" in remarks[0] and "Retry 2" in remarks[1]
    assert [m.text for m in run.messages if m.role == "assistant"] == ["whole"]


def test_retries_end_and_a_bad_key_is_not_retried(home, model, work):
    model.reply(*[http_error(503, "down", {"Retry-After": "0"})] * 5, http_error(401, "bad key"))
    down, refused = home.run(), home.run()
    assert (down.status, down.error_kind, refused.status, refused.error_kind) == (
        "failed",
        "server",
        "failed",
        "auth",
    )
    assert len(model.prompts) == 6


def test_a_turn_falls_back_and_stays_there(home, model):
    home.workspace(toml='[agent]\nfallback_models = ["local:spare"]')
    model.reply(http_error(429, "wait", {"Retry-After": "3600"}), call("glob", pattern="*"), "done", "next")
    run = home.start().run()
    home.run()
    assert (run.status, run.model) == ("ok", "local:spare")
    assert "Fell back to local:spare" in run.notices[0]
    assert [p.body["model"] for p in model.prompts] == ["scripted", "spare", "spare", "scripted"]


def test_a_refusal_blocks_the_run_unless_a_fallback_answers(home, model, work):
    refusal = Raw([chunk({"refusal": "I will not."}, "stop"), b"data: [DONE]\n\n"])
    model.reply(refusal, refusal, "fine")
    run = home.run()
    assert run.status == "blocked" and "I will not." in run.error
    home.workspace(toml='[agent]\nfallback_models = ["local:spare"]')
    assert home.run().output == "fine"


def test_a_turn_keeps_its_model_and_prompt_but_not_its_policy(home, model, work):
    def edit_then_call(prompt):
        home.workspace(toml='[agent]\nmodel = "local:other"\ninstructions = "Be terse."\nblock = ["touch"]')
        return bash("touch marker")

    model.reply(edit_then_call, "done")
    assert home.run().status == "warnings"
    assert not (work / "marker").exists()
    first, second = model.prompts
    assert (second.body["model"], second.texts("system")) == ("scripted", first.texts("system"))
    home.run()
    assert model.prompts[-1].body["model"] == "other" and "Be terse." in model.prompts[-1].texts("system")[0]


def test_cancel_between_calls_leaves_a_valid_history(home, model, work):
    commands = ["echo first", "echo begun; touch begun; sleep 100", "touch never"]
    model.reply(Say(calls=[("bash", {"command": command}) for command in commands]))
    run = home.begin()
    until((work / "begun").exists)
    assert home.call(CancelRun(run.id)).status == "cancelled"
    first, second, third = results(home.show(run))
    assert "first" in first and "may have had effects" in second and "Not run" in third
    assert home.run("again").status == "ok"
    assert [m["role"] for m in model.prompts[-1].body["messages"][2:]] == ["assistant", *["tool"] * 3, "user"]
    assert not (work / "never").exists()


def test_a_flood_of_calls_in_one_reply_is_refused_and_paid_for(home, model, work):
    model.reply(Say(calls=[("ask_user", {"question": f"{n}?"}) for n in range(3000)], tokens=(5, 7)))
    run = home.run()
    assert (run.status, run.usage.tokens) == ("failed", 12) and "3,000 tool calls" in run.error
    assert home.run().status == "ok"


def test_a_context_overflow_says_how_to_go_on(home, model, work):
    model.reply(http_error(400, "This model's maximum context length is 8192 tokens"))
    run = home.run()
    assert run.error_kind == "context" and "new chat" in run.error


@pytest.mark.parametrize("text", ["a\ud800b", "a\0b"], ids=["surrogate", "nul"])
def test_odd_text_anywhere_in_a_reply_or_an_error_ends_only_its_run(home, model, work, text):
    calls = [(text, {}), ("report", {"status": "done", "summary": text}), ("read_file", {"path": text})]
    model.reply(Say(text, calls, thinking=text), http_error(400, text))
    assert "clai itself" not in home.run().error
    assert home.run().status == "ok" and home.card().state == "ok"
