import json

import pytest

from clai_tui.demo.scripted_model import Raw
from clai_tui.protocol.messages import Image, ToolCall, ToolResult, ToolSpec
from clai_tui.providers.base import ProviderError
from tests.support.model import http_error
from tests.support.streams import calls_of, chat, delta, message, sse, stored, text_of, thinking_of

pytestmark = pytest.mark.anyio
SIGNATURE = {"google": {"thought_signature": "c2ln"}}


def fragment(name=None, arguments=None, **fields):
    return delta(tool_calls=[{"function": {"name": name, "arguments": arguments}, **fields}])


def answered(assistant):
    return [
        message("user", "hi"),
        assistant,
        *(message("tool", ToolResult(c.id, "r")) for c in assistant.calls),
    ]


CALLS = {
    "no index": (
        [fragment("a", "{}", id="1"), fragment("b", '{"x"', id="2"), fragment(None, ":1}")],
        [("1", "a", "{}"), ("2", "b", '{"x":1}')],
    ),
    "interleaved from index three": (
        [
            fragment("a", '{"x"', id="1", index=3),
            fragment("b", '{"y"', id="2", index=4),
            fragment(None, ":1}", index=3),
            fragment(None, ":2}", index=4),
        ],
        [("1", "a", '{"x":1}'), ("2", "b", '{"y":2}')],
    ),
    "one index, two ids": (
        [fragment("a", "{}", id="1", index=0), fragment("a", "{}", id="2", index=0)],
        [("1", "a", "{}"), ("2", "a", "{}")],
    ),
    "id and name on every fragment": (
        [fragment("a", '{"x":{}', id="1", index=0), fragment("a", "}", id="1", index=0)],
        [("1", "a", '{"x":{}}')],
    ),
    "one id, two indexes": (
        [
            fragment("a", "{}", id="1", index=0),
            fragment("b", "", id="1", index=1),
            fragment("", "{}", index=1),
        ],
        [("1", "a", "{}"), ("1", "b", "{}")],
    ),
    "neither id nor index": ([fragment("a", "{}"), fragment("b", "{}")], [("", "a", "{}"), ("", "b", "{}")]),
    "neither id nor index, name first": (
        [fragment("a", ""), fragment(None, "{}"), fragment("b", ""), fragment(None, '{"x":1}')],
        [("", "a", "{}"), ("", "b", '{"x":1}')],
    ),
    "a new id on every fragment": (
        [fragment("a", '{"x"', id="1", index=0), fragment(None, ":1}", id="2", index=0)],
        [("1", "a", '{"x":1}')],
    ),
    "arguments as an object": ([fragment("a", {"x": 1}, id="1")], [("1", "a", '{"x": 1}')]),
    "no arguments": ([fragment("a", id="1")], [("1", "a", "{}")]),
    "no calls": ([delta(content="hi")], []),
}


@pytest.mark.parametrize("finish", ["stop", "tool_calls"])
@pytest.mark.parametrize("case", CALLS)
async def test_fragments_become_calls_whatever_the_finish_reason(ask, model, case, finish):
    events, expected = CALLS[case]
    model.reply(chat(*events, finish=finish))
    reply = await ask()
    assert (calls_of(reply), reply.stop) == (expected, "end")


async def test_absent_and_repeated_ids_are_replaced_stably(ask, model):
    history = [message("user", "hi")]
    for step in (["read:0"], ["read:0", "read:0", ""]):
        calls = [ToolCall(f"c{len(history)}{n}", "read", "{}", wire_id) for n, wire_id in enumerate(step)]
        history += answered(message("assistant", *calls))[1:]
    await ask(*history)
    await ask(*history, message("user", "more"))
    first, second = (prompt.body["messages"] for prompt in model.prompts)
    ids = [call["id"] for sent in first for call in sent.get("tool_calls", ())]
    assert ids[0] == "read:0" and len(set(ids)) == 4 and all(ids)
    assert [sent["tool_call_id"] for sent in first if sent["role"] == "tool"] == ids
    assert second[:-1] == first


async def test_usage_is_read_after_the_finish_reason(ask, model):
    usage = {"choices": [], "usage": {"prompt_tokens": 7, "completion_tokens": 3}}
    model.reply(sse({"choices": []}, delta(content="hi"), delta("stop"), usage, "[DONE]"))
    reply = await ask()
    assert (text_of(reply), reply.usage.input_tokens, reply.usage.output_tokens) == ("hi", 7, 3)


@pytest.mark.parametrize("field", ["reasoning_content", "reasoning"])
async def test_reasoning_returns_only_to_the_model_that_wrote_it(ask, model, field):
    model.reply(chat(delta(**{field: "let me "}), delta(**{field: "see"}), fragment("a", "{}", id="1")))
    history = answered(stored(await ask()))
    assert ask.heard.thoughts == ["let me ", "see"]
    await ask(*history)
    assert model.prompts[-1].body["messages"][1][field] == "let me see"
    await ask(*history, name="other")
    assert "let me" not in json.dumps(model.prompts[-1].body)


async def test_reasoning_details_are_shown_once_and_returned_whole(ask, model):
    def detail(**fields):
        return {"type": "reasoning.text", "index": 0, **fields}

    encrypted = {"type": "reasoning.encrypted", "data": "xyz", "index": 0}
    model.reply(
        chat(
            delta(reasoning="a", reasoning_details=[detail(text="a", signature="")]),
            delta(reasoning=None, reasoning_details=[detail(text="b")]),
            delta(reasoning_details=[detail(signature="s"), encrypted]),
            delta(content="hi"),
        )
    )
    reply = await ask()
    assert thinking_of(reply) == "ab"
    await ask(*answered(stored(reply)), message("user", "more"))
    sent = model.prompts[-1].body["messages"][1]
    assert sent["reasoning_details"] == [detail(text="ab", signature="s"), encrypted]


@pytest.mark.parametrize(
    "events",
    [
        [fragment("a", "{}", id="1", extra_content=SIGNATURE)],
        [fragment("a", "{}", id="1"), delta(tool_calls=[{"extra_content": SIGNATURE}])],
        [fragment("a", "{}", id="1", index=0), delta(tool_calls=[{"index": 1, "extra_content": SIGNATURE}])],
        [fragment("a", "{}", id="1"), delta(extra_content=SIGNATURE)],
    ],
)
async def test_a_thought_signature_stays_with_its_call(ask, model, events):
    model.reply(chat(*events))
    history = answered(stored(await ask()))
    await ask(*history)
    [call] = model.prompts[-1].body["messages"][1]["tool_calls"]
    assert call["extra_content"] == SIGNATURE
    await ask(*history, name="other")
    assert "c2ln" not in json.dumps(model.prompts[-1].body)


@pytest.mark.parametrize(
    ("written", "thinking", "text"),
    [
        ("\n<think>a < b</think>\n\nyes", "a < b", "yes"),
        ("<think>it is 4", "it is 4", "it is 4"),
        ("```\n<think>x</think>\n```", "", "```\n<think>x</think>\n```"),
        ("<thi", "", "<thi"),
    ],
)
async def test_think_tags_are_split_off_and_no_answer_is_lost(ask, model, written, thinking, text):
    model.reply(chat(*(delta(content=character) for character in written)))
    reply = await ask()
    assert (thinking_of(reply), text_of(reply)) == (thinking, text)


@pytest.mark.parametrize("finish", ["stop", "tool_calls", "length"])
async def test_cut_off_arguments_are_not_repaired_and_not_replayed(ask, model, finish):
    model.reply(chat(fragment("write_file", '{"content": "abc', id="1"), finish=finish))
    reply = await ask()
    assert calls_of(reply) == [("1", "write_file", '{"content": "abc')]
    assert reply.stop == ("length" if finish == "length" else "end")
    await ask(*answered(stored(reply)))
    assert model.prompts[-1].body["messages"][1]["tool_calls"][0]["function"]["arguments"] == "{}"


@pytest.mark.parametrize(
    ("ending", "kind"),
    [
        ({"error": {"message": "slow down", "code": 429}}, "rate_limit"),
        ({"error": "upstream died"}, "server"),
        ({"choices": [{"error": {"message": "bad", "code": 400}}]}, "request"),
        (delta("error"), "server"),
        ("not json", "server"),
    ],
)
async def test_an_error_inside_a_stream_fails_the_reply(ask, model, ending, kind):
    model.reply(sse(delta(content="some"), fragment("a", "{}", id="1"), ending, "[DONE]"))
    with pytest.raises(ProviderError) as caught:
        await ask()
    assert caught.value.kind == kind and caught.value.usage.output_tokens


async def test_a_refusal_is_reported(ask, model):
    model.reply(chat(delta(refusal="I can"), delta(refusal="not")))
    model.reply(chat(fragment("a", "{}"), finish="content_filter"))
    reply = await ask()
    assert (reply.stop, reply.refusal) == ("refusal", "I cannot")
    reply = await ask()
    assert (reply.stop, calls_of(reply)) == ("refusal", [])


async def test_a_server_that_does_not_stream_is_understood(ask, model):
    call = {"id": "1", "function": {"name": "a", "arguments": "{}"}}
    body = {"choices": [{"message": {"content": "hi", "tool_calls": [call]}}]}
    model.reply(Raw([json.dumps(body).encode()], headers={"Content-Type": "application/json"}))
    reply = await ask()
    assert (text_of(reply), calls_of(reply)) == ("hi", [("1", "a", "{}")])


async def test_numbered_sources_are_listed_after_the_text(ask, model):
    model.reply(chat({**delta(content="Yes[2]."), "citations": ["https://a.example", "https://b.example"]}))
    assert text_of(await ask()) == "Yes[2].\n\n[1] https://a.example\n[2] https://b.example"


async def test_a_results_image_follows_all_results_of_its_step(ask, model):
    calls = message("assistant", ToolCall("a", "t", "{}", "1"), ToolCall("b", "t", "{}", "2"))
    with_image = message("tool", ToolResult("a", "x", images=(Image("image/png", b"png"),)))
    await ask(message("user", "hi"), calls, with_image, message("tool", ToolResult("b", "y")))
    sent = model.prompts[0].body["messages"]
    assert [m["role"] for m in sent] == ["user", "assistant", "tool", "tool", "user"]
    assert sent[-1]["content"][1]["image_url"]["url"] == "data:image/png;base64,cG5n"


async def test_the_request_carries_prompt_tools_effort_and_limit(ask, model):
    await ask(
        system="be", tools=[ToolSpec("t", "does", {"type": "object"})], effort="low", max_output_tokens=9
    )
    body = model.prompts[0].body
    assert body["messages"][0] == {"role": "system", "content": "be"}
    assert body["tools"][0]["function"] == {
        "name": "t",
        "description": "does",
        "parameters": {"type": "object"},
    }
    assert (body["reasoning_effort"], body["max_tokens"]) == ("low", 9)


async def test_rejected_options_are_left_out_from_then_on(ask, model):
    model.reply(
        http_error(422, "Extra inputs are not permitted: stream_options"),
        http_error(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."),
        http_error(400, "Unrecognized request argument supplied: reasoning_effort"),
    )
    for _ in range(2):
        reply = await ask(effort="high", max_output_tokens=9)
        assert set(model.prompts[-1].body) == {"model", "stream", "messages", "max_completion_tokens"}
        assert 'effort = "high"' in reply.notices[0]
    assert len(model.prompts) == 5
    await ask(effort="low")
    assert model.prompts[-1].body["reasoning_effort"] == "low"


async def test_an_option_is_kept_when_leaving_it_out_did_not_help(ask, model):
    model.reply(*[http_error(400, "bad reasoning")] * 2)
    with pytest.raises(ProviderError):
        await ask(effort="high")
    await ask(effort="high")
    assert model.prompts[-1].body["reasoning_effort"] == "high"
