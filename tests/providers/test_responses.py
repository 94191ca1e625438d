import json

import pytest

from clai_tui.protocol.messages import ToolResult, ToolSpec
from clai_tui.providers.base import ProviderError
from tests.support.model import http_error
from tests.support.streams import (
    calls_of,
    item,
    message,
    ok,
    response_events,
    sse,
    stored,
    text_of,
    thinking_of,
)

pytestmark = pytest.mark.anyio
KIND = "openai-responses"
REASONING = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"}


def call(wire_id):
    return {"type": "function_call", "call_id": wire_id, "name": "t", "arguments": '{"x":1}'}


async def test_a_step_is_replayed_with_its_reasoning_and_phase(ask, model):
    events = response_events(
        item(0, REASONING, "reasoning_summary_text", "hm"),
        item(1, {"type": "message", "phase": "commentary"}, "output_text", "lo", "ok"),
        item(2, call("a"), "function_call_arguments", '{"x"', ":1}"),
        item(3, call("b")),
    )
    model.reply(sse(*events), ok(KIND), ok(KIND))
    reply = await ask(kind=KIND)
    assert (thinking_of(reply), text_of(reply)) == ("hm", "look")
    assert calls_of(reply) == [("a", "t", '{"x":1}'), ("b", "t", '{"x":1}')]
    assistant = stored(reply)
    history = [
        message("user", "hi"),
        assistant,
        *(message("tool", ToolResult(c.id, "r")) for c in assistant.calls),
    ]

    await ask(*history, kind=KIND)
    sent = model.prompts[-1].body["input"]
    assert sent[1] == REASONING and sent[2]["phase"] == "commentary"
    assert sent[3:5] == [call("a"), call("b")]
    assert sent[5:] == [{"type": "function_call_output", "call_id": c, "output": "r"} for c in "ab"]

    await ask(*history, kind=KIND, model="other")
    assert "sealed" not in json.dumps(model.prompts[-1].body)


async def test_the_request_stores_nothing_and_names_its_cache(ask, model):
    model.reply(ok(KIND))
    await ask(kind=KIND, system="be", tools=[ToolSpec("t", "d", {})], effort="high", cache_key="chat")
    body = model.prompts[0].body
    assert (body["store"], body["instructions"], body["prompt_cache_key"]) == (False, "be", "chat")
    assert body["reasoning"] == {"effort": "high", "summary": "auto"} and body["tools"][0]["strict"] is False


async def test_an_account_without_summaries_keeps_its_effort(ask, model):
    model.reply(
        http_error(400, "Your organization must be verified to generate reasoning summaries"), ok(KIND)
    )
    assert (await ask(kind=KIND, effort="high")).notices == ()
    assert model.prompts[-1].body["reasoning"] == {"effort": "high"}


async def test_output_that_was_never_streamed_is_taken_from_the_last_event(ask, model):
    output = [{"type": "message", "content": [{"type": "output_text", "text": "hi"}]}, call("a")]
    model.reply(sse(*response_events(output=output)))
    reply = await ask(kind=KIND)
    assert (text_of(reply), len(calls_of(reply))) == ("hi", 1)


async def test_length_and_refusal_are_reported(ask, model):
    refusal = {"type": "message", "content": [{"type": "refusal", "refusal": "No."}]}
    model.reply(sse(*response_events(status="incomplete")), sse(*response_events(item(0, refusal))))
    assert (await ask(kind=KIND)).stop == "length"
    reply = await ask(kind=KIND)
    assert (reply.stop, reply.refusal) == ("refusal", "No.")


@pytest.mark.parametrize(
    ("events", "kind"),
    [
        (
            response_events(status="failed", error={"code": "context_length_exceeded", "message": "x"}),
            "context",
        ),
        ([{"type": "error", "error": {"code": "insufficient_quota", "message": "x"}}], "billing"),
        ([{"type": "error", "code": "rate_limit_exceeded", "message": "x"}], "rate_limit"),
        (response_events(status="failed", error={"code": "bio_policy", "message": "x"}), "request"),
        (response_events(status="failed", error={"code": "image_too_large", "message": "x"}), "request"),
        ([{"type": "error", "code": "project_spend_limit_exceeded", "message": "x"}], "billing"),
    ],
)
async def test_failures_are_classified(ask, model, events, kind):
    model.reply(sse(*events))
    with pytest.raises(ProviderError) as caught:
        await ask(kind=KIND)
    assert caught.value.kind == kind


async def test_a_rate_limit_inside_a_stream_names_its_wait(ask, model):
    said = {"code": "rate_limit_exceeded", "message": "Limit 30000, Used 29000. Please try again in 11.5s."}
    model.reply(sse(*response_events(status="failed", error=said)))
    with pytest.raises(ProviderError) as caught:
        await ask(kind=KIND)
    assert caught.value.retry_after == 11.5


async def test_a_reply_cut_short_for_another_reason_than_length_says_which(ask, model):
    details = {"reason": "reasoning_deadline_exceeded"}
    model.reply(sse(*response_events(status="incomplete", incomplete_details=details)))
    assert details["reason"] in (await ask(kind=KIND)).notices[0]


async def test_a_model_that_demands_an_output_limit_gets_one(ask, model):
    model.reply(http_error(400, "max_output_tokens is required when using Anthropic models"), ok(KIND))
    await ask(kind=KIND)
    assert [prompt.body.get("max_output_tokens") for prompt in model.prompts] == [None, 32_000]
