import json
import re

import pytest

from clai_tui.protocol.messages import Image, Thinking, ToolCall, ToolResult, ToolSpec
from clai_tui.providers.base import ProviderError
from tests.support.model import http_error
from tests.support.streams import block, calls_of, claude, message, ok, sse, stored, text_block, text_of

pytestmark = pytest.mark.anyio
KIND = "anthropic"


def thinking_block(index, text, signature=None):
    deltas = [{"type": "thinking_delta", "thinking": text}]
    deltas += [{"type": "signature_delta", "signature": signature}] if signature else []
    return block(index, {"type": "thinking", "thinking": "", "signature": ""}, *deltas)


def use_block(index, wire_id, *pieces, kind="tool_use"):
    deltas = ({"type": "input_json_delta", "partial_json": piece} for piece in pieces)
    return block(index, {"type": kind, "id": wire_id, "name": "t", "input": {}}, *deltas)


async def replayed(ask, model, *messages, **options):
    model.reply(ok(KIND))
    await ask(message("user", "hi"), *messages, kind=KIND, **options)
    return model.prompts[-1].body["messages"]


async def test_signed_and_redacted_thinking_is_replayed_exactly_and_in_order(ask, model):
    redacted = {"type": "redacted_thinking", "data": "xyz"}
    blocks = [thinking_block(0, " a\n", "s1"), block(1, redacted), text_block(2, "so")]
    model.reply(claude(*blocks, use_block(3, "u1", '{"x"', ":1}"), use_block(4, "u2", ""), stop="tool_use"))
    assistant = stored(await ask(kind=KIND))
    results = [message("tool", ToolResult(call.id, "no", is_error=True)) for call in assistant.calls]
    _, sent, answers = await replayed(ask, model, assistant, *results)
    assert sent["content"] == [
        {"type": "thinking", "thinking": " a\n", "signature": "s1"},
        redacted,
        {"type": "text", "text": "so"},
        {"type": "tool_use", "id": "u1", "name": "t", "input": {"x": 1}},
        {"type": "tool_use", "id": "u2", "name": "t", "input": {}},
    ]
    assert [(b["tool_use_id"], b["is_error"]) for b in answers["content"]] == [("u1", True), ("u2", True)]

    _, sent, _ = await replayed(ask, model, assistant, *results, name="other")
    assert [b["type"] for b in sent["content"]] == ["text", "tool_use", "tool_use"]


async def test_unsigned_thinking_is_not_replayed(ask, model):
    sent = await replayed(ask, model, message("assistant", Thinking("cut off"), "so"), message("user", "on"))
    assert sent[1]["content"] == [{"type": "text", "text": "so"}]


async def test_thinking_that_no_longer_verifies_is_dropped_and_newer_thinking_kept(ask, model):
    old = [message("assistant", Thinking("old", {"signature": "s1"}), "a"), message("user", "on")]
    model.reply(http_error(400, "messages.1.content.0: Invalid `signature` in `thinking` block"))
    assert "s1" not in json.dumps(await replayed(ask, model, *old, cache_key="c"))
    new = [message("assistant", Thinking("new", {"signature": "s2"}), "b"), message("user", "on")]
    sent = json.dumps(await replayed(ask, model, *old, *new, cache_key="c"))
    assert "s1" not in sent and "s2" in sent and len(model.prompts) == 3


async def test_empty_text_is_never_sent(ask, model):
    sent = await replayed(
        ask,
        model,
        message("assistant", "\n\n"),
        message("user", "again"),
        message("assistant", "", ToolCall("c", "t", "[1", "read:0"), origin="other:m"),
        message("tool", ToolResult("c", " ")),
        system=" ",
    )
    assert [[b["type"] for b in turn["content"]] for turn in sent] == [
        ["text"] * 2,
        ["tool_use"],
        ["tool_result"],
    ]
    use, result = sent[1]["content"][0], sent[2]["content"][0]
    assert re.fullmatch(r"[\w-]+", use["id"]) and use["input"] == {}
    assert (result["tool_use_id"], result["content"]) == (use["id"], "(no output)")
    assert "system" not in model.prompts[-1].body


async def test_cache_markers_follow_the_end_of_a_stable_prefix(ask, model):
    history, before = [], []
    for step in range(4):
        history += [message("assistant", f"a{step}"), message("user", f"u{step}")]
        sent = await replayed(
            ask, model, *history, system="be", tools=[ToolSpec("t", "d", {})], cache_key="c"
        )
        marked = [n for n, turn in enumerate(sent) if turn["content"][-1].pop("cache_control", None)]
        assert marked == [len(sent) - 3, len(sent) - 1]
        assert sent[: len(before)] == before
        before = sent
    assert model.prompts[-1].body["system"][0]["cache_control"] == {"type": "ephemeral"}


async def test_cached_tokens_count_as_input_and_are_priced_apart(ask, model):
    usage = {"input_tokens": 10, "cache_read_input_tokens": 1000, "cache_creation_input_tokens": 100}
    model.reply(claude(text_block(0, "hi"), usage=usage))
    spent = (await ask(kind=KIND, model="claude-haiku-4-5")).usage
    assert (spent.input_tokens, spent.cache_read_tokens, spent.cache_write_tokens) == (1110, 1000, 100)
    assert spent.cost_usd == pytest.approx((10 * 1 + 1000 * 0.1 + 100 * 1.25 + 5 * 5) / 1e6)


async def test_server_tools_and_citations_survive_a_pause(ask, model):
    result = {"type": "web_search_tool_result", "tool_use_id": "s1", "content": []}
    citation = {"type": "citations_delta", "citation": {"url": "https://a.example"}}
    cited = block(3, {"type": "text", "text": ""}, citation, {"type": "text_delta", "text": "b"})
    use = use_block(0, "s1", '{"q":1}', kind="server_tool_use")
    model.reply(claude(use, block(1, result), text_block(2, "a "), cited, stop="pause_turn"))
    reply = await ask(kind=KIND)
    assert (reply.stop, calls_of(reply), text_of(reply)) == ("pause", [], "a b")
    sent = (await replayed(ask, model, stored(reply)))[-1]["content"]
    assert sent[0]["input"] == {"q": 1} and sent[1] == result


async def test_a_model_that_declined_leaves_nothing_to_run(ask, model):
    handover = {"type": "fallback", "from": {"model": "claude-a"}, "to": {"model": "claude-b"}}
    declined = [thinking_block(0, "x", "s1"), text_block(1, "a"), use_block(2, "u1", "{")]
    model.reply(claude(*declined, block(3, handover), use_block(4, "u2", "{}")))
    reply = await ask(kind=KIND, model="claude-a")
    assert model.prompts[0].body["fallbacks"] == "default"
    assert "server-side-fallback" in model.prompts[0].headers["anthropic-beta"]
    assert [type(part).__name__ for part in reply.parts] == ["Text", "Opaque", "ToolCall"]
    assert calls_of(reply) == [("u2", "t", "{}")] and "claude-b" in reply.notices[0]


async def test_refusal_fallback_can_be_turned_off(ask, model):
    model.reply(ok(KIND))
    await ask(kind=KIND, model="claude-a", settings={"refusal_fallback": False})
    assert "fallbacks" not in model.prompts[0].body


async def test_an_older_model_gets_a_thinking_budget_within_its_limit(ask, model):
    model.reply(
        http_error(400, "max_tokens: 32000 > 8192, which is the maximum allowed number of output tokens"),
        http_error(400, "adaptive thinking is not supported on this model"),
        ok(KIND),
    )
    await ask(kind=KIND, thinking="adaptive", effort="max")
    first, last = model.prompts[0].body, model.prompts[-1].body
    assert (first["thinking"]["type"], first["output_config"]) == ("adaptive", {"effort": "max"})
    assert (last["max_tokens"], last["thinking"]) == (8192, {"type": "enabled", "budget_tokens": 4096})


async def test_a_results_image_is_inside_the_result(ask, model):
    result = message("tool", ToolResult("c", "x", images=(Image("image/png", b"png"),)))
    sent = await replayed(ask, model, message("assistant", ToolCall("c", "t", "{}")), result)
    assert sent[2]["content"][0]["content"][1]["source"]["data"] == "cG5n"


@pytest.mark.parametrize(
    "stream",
    [
        sse(*text_block(0, "a"), {"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}}),
        claude(use_block(0, "u", "{}"), stop="schema_enforcement_failed"),
    ],
)
async def test_a_failed_reply_can_be_retried(ask, model, stream):
    model.reply(stream)
    with pytest.raises(ProviderError) as caught:
        await ask(kind=KIND)
    assert caught.value.kind == "server"
