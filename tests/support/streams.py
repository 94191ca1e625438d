"""Model replies in each API format, and a provider that talks to the scripted server."""

import itertools
import json
from datetime import UTC, datetime

import msgspec

from clai_tui.config.models.provider import ProviderSettings
from clai_tui.demo.scripted_model import Raw
from clai_tui.protocol.messages import Message, Text, Thinking, ToolCall
from clai_tui.providers.base import ModelRequest

KINDS = ("openai", "openai-responses", "anthropic")
_ids = itertools.count(1)


def message(role, *parts, origin="p:m"):
    parts = tuple(Text(part) if isinstance(part, str) else part for part in parts)
    origin = origin if role == "assistant" else ""
    return Message(
        id=next(_ids), chat="c", run="r", role=role, parts=parts, at=datetime.now(UTC), origin=origin
    )


def stored(reply, origin="p:m"):
    """The reply as it comes back from the store, with our ids on its calls."""
    parts = [
        msgspec.structs.replace(part, id=f"ours{next(_ids)}") if isinstance(part, ToolCall) else part
        for part in reply.parts
    ]
    return msgspec.json.decode(msgspec.json.encode(message("assistant", *parts, origin=origin)), type=Message)


def text_of(reply):
    return "".join(part.text for part in reply.parts if isinstance(part, Text))


def thinking_of(reply):
    return "".join(part.text for part in reply.parts if isinstance(part, Thinking))


def calls_of(reply):
    return [(p.wire_id, p.name, p.arguments) for p in reply.parts if isinstance(p, ToolCall)]


class Heard:
    def __init__(self):
        self.texts, self.thoughts = [], []
        self.text, self.thinking = self.texts.append, self.thoughts.append


class Asker:
    def __init__(self, pool, url):
        self.pool, self.url = pool, url

    async def __call__(self, *messages, kind="openai", settings=None, name="p", model="m", **request):
        settings = ProviderSettings(**{"kind": kind, "base_url": self.url, **(settings or {})})
        provider = await self.pool.get(name, settings)
        self.heard = Heard()
        request = ModelRequest(model=model, messages=messages or [message("user", "hi")], **request)
        reply = await provider.complete(request, self.heard)
        assert "".join(self.heard.texts) == text_of(reply)
        return reply


def event(data):
    return f"data: {data if isinstance(data, str) else json.dumps(data)}\n\n".encode()


def sse(*events):
    return Raw([event(data) for data in events])


def delta(finish=None, **fields):
    return {"choices": [{"index": 0, "delta": fields, "finish_reason": finish}]}


def chat(*events, finish="stop"):
    return sse(*events, delta(finish), "[DONE]")


def block(index, start, *deltas):
    return [
        {"type": "content_block_start", "index": index, "content_block": start},
        *({"type": "content_block_delta", "index": index, "delta": data} for data in deltas),
        {"type": "content_block_stop", "index": index},
    ]


def text_block(index, *texts):
    return block(index, {"type": "text", "text": ""}, *({"type": "text_delta", "text": t} for t in texts))


def claude_events(*blocks, stop="end_turn", usage=None):
    return [
        {"type": "message_start", "message": {"usage": usage or {"input_tokens": 10, "output_tokens": 1}}},
        *itertools.chain(*blocks),
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 5}},
        {"type": "message_stop"},
    ]


def claude(*blocks, **options):
    return sse(*claude_events(*blocks, **options))


def item(index, data, delta_type="", *deltas):
    return [
        {"type": "response.output_item.added", "output_index": index, "item": {"type": data["type"]}},
        *({"type": f"response.{delta_type}.delta", "output_index": index, "delta": d} for d in deltas),
        {"type": "response.output_item.done", "output_index": index, "item": data},
    ]


def response_events(*items, status="completed", **fields):
    response = {"status": status, "usage": {"input_tokens": 10, "output_tokens": 5}, **fields}
    return [*itertools.chain(*items), {"type": f"response.{status}", "response": response}]


def saying(kind, *texts):
    """The events of a plain reply. Without the last two, it is unfinished in every format."""
    if kind == "anthropic":
        return claude_events(text_block(0, *texts))
    if kind == "openai-responses":
        return response_events(item(0, {"type": "message"}, "output_text", *texts))
    usage = {"prompt_tokens": 10, "completion_tokens": 5}
    return [*(delta(content=text) for text in texts), {**delta("stop"), "usage": usage}, "[DONE]"]


def ok(kind):
    return sse(*saying(kind, "ok"))
