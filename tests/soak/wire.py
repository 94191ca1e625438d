"""The three API formats as a strict server sees them: what it rejects, and how it answers."""

import json
import re
from typing import NamedTuple

from tests.support import streams


class Entry(NamedTuple):
    """A piece of a history: `user`, `assistant`, `call` or `result`."""

    kind: str
    text: str = ""
    id: str = ""


class Invalid(Exception):
    pass


def kind_of(prompt):
    endings = {"completions": "openai", "responses": "openai-responses", "messages": "anthropic"}
    return endings[prompt.path.partition("?")[0].rpartition("/")[2]]


def history(prompt):
    """Raises `Invalid` where the format's provider would answer 400."""
    read = {"openai": _chat, "openai-responses": _responses, "anthropic": _anthropic}[kind_of(prompt)]
    entries = list(read(prompt.body))
    _require(entries and entries[0].kind == "user", "it does not begin with the user")
    _require(entries[-1].kind in ("user", "result"), "it ends with the assistant")
    seen, unanswered, answering = set(), set(), False
    for entry in entries:
        if entry.kind == "result":
            _require(entry.id in unanswered, f"the result {entry.id} has no call")
            unanswered.remove(entry.id)
        else:
            _require(not (unanswered and (answering or entry.kind == "user")), f"{unanswered} has no result")
        if entry.kind == "call":
            _require(entry.id not in seen and re.fullmatch(r"[\w-]{1,64}", entry.id), f"bad id {entry.id}")
            seen.add(entry.id)
            unanswered.add(entry.id)
        answering = entry.kind == "result"
    _require(not unanswered, f"{unanswered} has no result")
    return entries


def _require(condition, complaint):
    if not condition:
        raise Invalid(complaint)


def _text(content):
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content or ())


def _chat(body):
    for message in body["messages"]:
        role, text, calls = message["role"], _text(message.get("content")), message.get("tool_calls")
        _require(text or calls or role == "tool", "an empty message")
        _require(calls != [], "an empty list of calls")
        if role == "tool":
            yield Entry("result", text, message["tool_call_id"])
        elif role != "system":
            yield Entry(role, text)
        yield from (Entry("call", call["function"]["arguments"], call["id"]) for call in calls or ())


def _responses(body):
    items = body["input"]
    for item, following in zip(items, [*items[1:], {"role": "user"}], strict=True):
        if item.get("type") == "function_call":
            yield Entry("call", item["arguments"], item["call_id"])
        elif item.get("type") == "function_call_output":
            yield Entry("result", _text(item["output"]), item["call_id"])
        elif item.get("type") == "reasoning":
            _require(item["encrypted_content"] == "sealed", "foreign reasoning")
            _require(following.get("role") != "user", "reasoning that led to nothing")
        else:
            yield Entry(item["role"], _text(item["content"]))


def _anthropic(body):
    for message in body["messages"]:
        _require(blocks := message["content"], "an empty message")
        for block in [{"type": "text", "text": blocks}] if isinstance(blocks, str) else blocks:
            if block["type"] == "tool_use":
                _require(isinstance(block["input"], dict), "arguments that are no object")
                yield Entry("call", json.dumps(block["input"]), block["id"])
            elif block["type"] == "tool_result":
                yield Entry("result", _text(block.get("content")), block["tool_use_id"])
            elif block["type"] == "thinking":
                _require(block.get("signature") == "signed", "unsigned thinking")
            else:
                _require(block["text"].strip(), "an empty text block")
                yield Entry(message["role"], block["text"])


def reply_events(kind, text, calls, input_tokens):
    """Thinking, text and calls. The ids of calls repeat from reply to reply, as some servers' do."""
    calls = [(n, f"call_{n}", name, json.dumps(arguments)) for n, (name, arguments) in enumerate(calls)]
    if kind == "anthropic":
        thought = [
            {"type": "thinking_delta", "thinking": "Hm."},
            {"type": "signature_delta", "signature": "signed"},
        ]
        return streams.claude_events(
            streams.block(0, {"type": "thinking", "thinking": ""}, *thought),
            streams.text_block(1, text),
            *(
                streams.block(
                    n + 2,
                    {"type": "tool_use", "id": id, "name": name, "input": {}},
                    {"type": "input_json_delta", "partial_json": arguments},
                )
                for n, id, name, arguments in calls
            ),
            stop="tool_use" if calls else "end_turn",
            usage={"input_tokens": input_tokens, "output_tokens": 1},
        )
    if kind == "openai-responses":
        return streams.response_events(
            streams.item(
                0, {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"}
            ),
            streams.item(1, {"type": "message"}, "output_text", text),
            *(
                streams.item(
                    n + 2, {"type": "function_call", "call_id": id, "name": name, "arguments": given}
                )
                for n, id, name, given in calls
            ),
            usage={"input_tokens": input_tokens, "output_tokens": 5},
        )
    return [
        streams.delta(reasoning_content="Hm."),
        streams.delta(content=text),
        *(
            streams.delta(tool_calls=[{"index": n, "id": id, "function": {"name": name, "arguments": given}}])
            for n, id, name, given in calls
        ),
        {**streams.delta("stop"), "usage": {"prompt_tokens": input_tokens, "completion_tokens": 5}},
        "[DONE]",
    ]
