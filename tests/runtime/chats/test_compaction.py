import itertools
import json
import re
from contextlib import closing

from clai_tui.demo.scripted_model import Say
from clai_tui.protocol import chats, commands
from clai_tui.store.store import Store
from tests.providers.test_through_the_runtime import THINKING_THEN_A_CALL
from tests.support.home import results, until
from tests.support.model import call, http_error
from tests.support.streams import KINDS, block, claude, ok, saying, sse

WINDOW = 12_000
OVERFLOW = f"This model's maximum context length is {WINDOW} tokens"


def is_summary(prompt):
    return "tools" not in prompt.body


def size(prompt):
    return len(json.dumps(prompt.body)) // 4


def summaries(run):
    return [message.summary for message in run.messages if message.summary]


def assert_paired(prompt):
    waiting = []
    for message in prompt.body["messages"]:
        if message["role"] == "tool":
            waiting.remove(message["tool_call_id"])
        else:
            assert not waiting
            waiting = [call["id"] for call in message.get("tool_calls", ())]
    assert not waiting


def test_one_long_tool_loop_is_summarised_again_and_again(home, model):
    home.configure(
        provider=f"context_window = {WINDOW}",
        tables='[side_jobs.summaries]\nmodel = "local:small"\neffort = "low"',
    )
    folder = home.workspace()
    for n in range(30):
        (folder / f"{n}.txt").write_text(f"marker{n}x " + "lorem ipsum " * 400)
    steps = iter(range(30))

    def answer(prompt):
        if is_summary(prompt):
            return "verbose " * 5000
        if (n := next(steps, None)) is None:
            return "done"
        return Say(calls=[("read_file", {"path": f"{n}.txt"}), ("glob", {"pattern": f"{n}.*"})])

    model.on("", answer)
    run = home.start().run("Read all thirty files.")
    assert (run.status, run.model) == ("ok", "local:scripted") and len(summaries(run)) >= 5
    assert len(results(run)) == 60
    assert max(len(summary.text) for summary in summaries(run)) < WINDOW
    for prompt in model.prompts:
        assert size(prompt) < WINDOW
        if is_summary(prompt):
            assert (prompt.body["model"], prompt.body["reasoning_effort"]) == ("small", "low")
        else:
            assert_paired(prompt)
            assert "Read all thirty files." in prompt.texts("user")[0]
    assert "marker29x" in str(model.prompts[-1].body) and "marker0x" not in str(model.prompts[-1].body)
    usage = home.call(commands.GetUsage("model"))
    assert len(usage) == 2 and sum(row.usage.tokens for row in usage) == run.usage.tokens

    before = model.prompts[-1].body["messages"]
    home.kill()
    model.on(
        "Recall",
        call("search_chat", query="marker0x"),
        lambda prompt: call("search_chat", message=int(re.search(r"\d+", prompt.texts("tool")[-1])[0])),
        "ok",
    )
    home.configure(provider="context_window = 100_000")
    asked = len(model.prompts)
    hit, whole = results(home.start().run("Recall"))
    assert "marker0x" in hit and whole.count("lorem") == 400
    assert model.prompts[asked].body["messages"][: len(before)] == before
    chat = home.call(chats.ShowChat(workspace="work"))
    assert chat.context_window == 100_000 and abs(chat.context_tokens - size(model.prompts[-1])) < 500


def test_an_overflow_is_summarised_once_and_teaches_the_window(home, model):
    home.workspace()
    model.on("", lambda p: http_error(400, OVERFLOW) if size(p) > WINDOW else "S" if is_summary(p) else "ok")
    home.start()
    runs = [home.run(f"turn{n} " + "word " * 1000) for n in range(20)]
    assert {run.status for run in runs} == {"ok"} and sum(bool(summaries(run)) for run in runs) >= 2
    assert sum(size(prompt) > WINDOW for prompt in model.prompts) == 1
    roles = [message["role"] for message in model.prompts[-1].body["messages"]]
    assert all(a != b for a, b in itertools.pairwise(roles))

    too_long = home.run("word " * 20_000)
    assert too_long.error_kind == "context" and len(summaries(too_long)) == 1
    assert home.run("never mind").status == "ok"


def test_the_window_comes_from_the_model_list_and_a_failed_summary_loses_nothing(home, model):
    model.context_window = WINDOW
    home.configure(tables='[side_jobs.summaries]\nmodel = "local:small"')
    home.workspace()
    model.reply(Say("ok", tokens=(WINDOW - 500, 1)), http_error(404), Say(""), "fine")
    home.start().run("first " * 1000)
    run = home.run("second")
    assert run.output == "fine" and "could not summarise" in run.notices[-1] and not summaries(run)
    assert [prompt.body["model"] for prompt in model.prompts[1:3]] == ["small", "scripted"]
    assert "first" in model.prompts[-1].texts("user")[0]


def test_a_summary_on_request_waits_for_budget_and_survives_a_crash(home, model):
    home.workspace(toml="[memory]\ninject = false")
    home.start().run("the host is web7")
    model.reply(model.hang(), "Host: web7.")
    run = home.call(chats.CompactChat(workspace="work", keep="host names"))
    until(lambda: len(model.prompts) == 2)
    home.kill()
    assert home.start().wait(run).output == "Host: web7."
    assert "host names" in model.prompts[-1].texts("user")[0]
    assert home.clai("chat", "compact", "-w", "work").stdout == "Host: web7.\n" and len(model.prompts) == 3
    home.run("which host?")
    summary, asked = model.prompts[-1].texts("user")
    assert "Host: web7." in summary and "the host is" not in summary and asked == "which host?"
    assert "the host is web7" in home.call(chats.ExportChat(workspace="work"))

    home.workspace(toml="[budget]\nday_tokens = 1")
    home.call(chats.CompactChat(workspace="work"))
    assert home.request().kind == "budget" and len(model.prompts) == 4


def test_a_crash_while_summarising_parts_no_call_from_its_result_and_repeats_none(home, model):
    home.configure(provider=f"context_window = {WINDOW}")
    folder = home.workspace(toml='[agent]\nshell = "full"')
    home.start().run("first " * 3000)
    model.reply(Say(calls=[("bash", {"command": "echo x >> done; sleep 60"})], tokens=(WINDOW - 500, 1)))
    model.reply(model.hang(), "A summary.", "fine")
    run = home.begin("second")
    until((folder / "done").exists)
    home.kill()
    home.start()
    until(lambda: is_summary(model.prompts[-1]))
    home.kill()
    run = home.start().wait(run)
    assert (run.output, len(summaries(run)), (folder / "done").read_text()) == ("fine", 1, "x\n")
    assert_paired(last := model.prompts[-1])
    assert "interrupted" in last.texts("tool")[0].lower() and "first first" not in str(last.body)


def test_a_long_chat_is_sent_alike_from_memory_and_from_the_store(home, model):
    home.workspace(toml="[memory]\ninject = false")
    home.start()

    def grow_then_ask():
        model.reply(Say(calls=[("glob", {"pattern": f"x{n}"}) for n in range(200)]), "done")
        runs = [home.run(prompt) for prompt in ("many", "one", "two")]
        assert model.prompts[-1].texts("user")[-3:] == ["many", "one", "two"]
        return runs[0]

    grow_then_ask()
    home.wait(home.call(chats.CompactChat(workspace="work")))
    first = grow_then_ask()
    assert len(model.prompts[-1].texts("tool")) == 200
    with closing(Store(home.paths.database)) as store:
        store.runs.delete(first.id)
    home.run("three")
    from_memory = model.prompts[-1].body["messages"]
    assert not model.prompts[-1].texts("tool")
    home.kill()
    home.start().run("four")
    assert model.prompts[-1].body["messages"][:-2] == from_memory


def test_signed_thinking_stays_exact_in_an_open_loop_or_goes_if_refused(home, model):
    home.configure(
        tables=f'[providers.p]\nkind = "anthropic"\nbase_url = "{model.url}"\ncontext_window = {WINDOW}'
    )
    folder = home.workspace(toml='[agent]\nmodel = "p:m"\nthinking = "adaptive"')
    steps, bound, refused = itertools.count(), {}, []

    def answer(prompt):
        if is_summary(prompt):
            return sse(*saying("anthropic", f"summary {len(model.prompts)}"))
        opening = prompt.body["messages"][0]["content"][0]["text"]
        thoughts = [b for m in prompt.body["messages"] for b in m["content"] if b["type"] == "thinking"]
        if any(bound[b["signature"], b["thinking"]] != opening for b in thoughts):
            refused.append(prompt.body["messages"][-2]["content"][0])
            return http_error(400, "Invalid `signature` in `thinking` block")
        if (n := next(steps)) >= 10:
            return ok("anthropic")
        (folder / f"{n}.txt").write_text("lorem ipsum " * 400)
        bound[f"sig{n}", f"hm {n}"] = opening
        return claude(
            block(0, {"type": "thinking", "thinking": f"hm {n}", "signature": f"sig{n}"}),
            block(1, {"type": "tool_use", "id": f"t{n}", "name": "read_file", "input": {"path": f"{n}.txt"}}),
        )

    model.reply(*[answer] * 30)
    run = home.start().run()
    assert run.output == "ok" and len(refused) == len(summaries(run)) > 0
    assert {first["type"] for first in refused} == {"thinking"}


def test_a_chat_moves_between_any_two_formats(home, model):
    providers = {f"{kind}{n}": kind for kind in KINDS for n in (1, 2)}
    home.configure(
        tables="\n".join(
            f'[providers.{p}]\nkind = "{k}"\nbase_url = "{model.url}"' for p, k in providers.items()
        )
    )
    home.workspace()
    home.start()
    for first, second in itertools.product(KINDS, repeat=2):
        model.reply(THINKING_THEN_A_CALL[first], ok(first), THINKING_THEN_A_CALL[second], ok(second))
        home.run(model=f"{first}1:m", new_chat=True)
        assert home.run("more", model=f"{second}2:m").output == "ok"
        assert "sealed" not in str(model.prompts[-2].body)
        sent = json.dumps(model.prompts[-1].body)
        calls = re.findall(r'"(?:id|call_id|tool_call_id|tool_use_id)": "(\w+)"', sent)
        assert calls[::2] == calls[1::2] and len(set(calls)) == 2 and sent.count("sealed") == 1


def test_a_smaller_model_gets_a_summary_that_was_written_in_pieces_it_could_take(home, model):
    home.configure(tables=f'[providers.small]\nkind = "openai"\nbase_url = "{model.url}"')
    home.workspace()
    home.start()
    for n in range(8):
        home.run(f"turn{n}x " + "word " * 3000)
    model.prompts.clear()
    model.on(
        "",
        lambda p: http_error(400, "Input too long") if size(p) > WINDOW else "S" if is_summary(p) else "ok",
    )
    assert home.run("go on", model="small:m").output == "ok"
    read = "".join(p.texts("user")[0] for p in model.prompts if size(p) <= WINDOW)
    assert all(f"turn{n}x" in read + str(model.prompts[-1].body) for n in range(8))
