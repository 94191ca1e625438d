"""Requests in the Messages format."""

from collections.abc import Sequence
from typing import Any, Literal

import msgspec

from clai_tui.protocol.messages import Image, Opaque, Part, Text, Thinking, ToolCall, ToolResult
from clai_tui.providers.api.anthropic_stream import AnthropicDecoder
from clai_tui.providers.api.history import Encoded
from clai_tui.providers.api.request import DEFAULT_OUTPUT_TOKENS, Draft, array, items
from clai_tui.providers.base import Listener, at_least_low
from clai_tui.providers.endpoint import Endpoint
from clai_tui.providers.images import messages_block

SMALLEST_THINKING_BUDGET = 1024
FALLBACK_BETA = "server-side-fallback-2026-07-01"
_CACHE_MARKER = {"type": "ephemeral"}


class AnthropicFormat:
    id_pattern = "[A-Za-z0-9_-]{1,64}"

    def __init__(self, endpoint: Endpoint) -> None:
        self._refusal_fallback = endpoint.settings.refusal_fallback

    def decoder(self, listener: Listener) -> AnthropicDecoder:
        return AnthropicDecoder(listener)

    def encode(self, role: Literal["user", "assistant", "tool"], parts: list[Part]) -> Encoded:
        return Encoded(role, items(filter(None, map(_block, parts))))

    def fill(self, draft: Draft, history: Sequence[Encoded]) -> None:
        request, body = draft.request, draft.body
        body["max_tokens"] = draft.output_tokens(request.max_output_tokens or DEFAULT_OUTPUT_TOKENS)
        cached = draft.offers("cache_control")
        if request.system.strip():
            marker = {"cache_control": _CACHE_MARKER} if cached else {}
            body["system"] = [{"type": "text", "text": request.system, **marker}]
        if request.tools:
            body["tools"] = [
                {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
                for tool in request.tools
            ]
        _ask_for_effort(draft)
        _ask_for_thinking(draft)
        may_fall_back = self._refusal_fallback and request.model.startswith("claude-")
        if may_fall_back and draft.offers("fallbacks", "fallback|beta"):
            body["fallbacks"] = "default"
            draft.headers["anthropic-beta"] = FALLBACK_BETA
        body["messages"] = _turns(history, cached)


def _ask_for_effort(draft: Draft) -> None:
    effort = draft.request.effort
    if effort and draft.offers(f'effort = "{effort}"', "effort|output_config", asked_for=True):
        draft.body["output_config"] = {"effort": at_least_low(effort)}


def _ask_for_thinking(draft: Draft) -> None:
    """Models differ in the types they take, so each wish has a second form."""
    request, body = draft.request, draft.body
    if request.thinking == "off" or request.effort == "none":
        if draft.offers("disabled", "thinking"):
            body["thinking"] = {"type": "disabled"}
        elif draft.offers('thinking = "off"', "thinking", asked_for=True):
            body["thinking"] = {"type": "between_tools"}
    elif request.thinking == "adaptive":
        budget = body["max_tokens"] // 2
        if draft.offers("adaptive", "thinking|adaptive"):
            body["thinking"] = {"type": "adaptive", "display": "summarized"}
        elif budget >= SMALLEST_THINKING_BUDGET and draft.offers("thinking", asked_for=True):
            body["thinking"] = {"type": "enabled", "budget_tokens": budget}


def _turns(history: Sequence[Encoded], cached: bool) -> msgspec.Raw:
    """Roles alternate, and the results of parallel calls share one turn."""
    turns: list[tuple[bytes, list[bytes]]] = []
    for encoded in history:
        role = b"assistant" if encoded.role == "assistant" else b"user"
        if turns and turns[-1][0] == role:
            turns[-1][1].append(encoded.items)
        else:
            turns.append((role, [encoded.items]))
    if cached:
        # The earlier marker finds the last request's entry, however many blocks this step has added.
        for role, blocks in turns[-4:]:
            if role == b"user":
                blocks[-1] = b'%b,"cache_control":%b}' % (blocks[-1][:-1], items([_CACHE_MARKER]))
    return array(b'{"role":"%b","content":[%b]}' % (role, b",".join(blocks)) for role, blocks in turns)


def _block(part: Part) -> dict[str, Any] | None:
    match part:
        case Text():
            return {"type": "text", "text": part.text}
        case Image():
            return messages_block(part)
        case Thinking():
            signature = (part.extra or {}).get("signature")
            return {"type": "thinking", "thinking": part.text, "signature": signature} if signature else None
        case Opaque():
            return part.data if "type" in part.data else None  # the provider may have changed its kind
        case ToolCall():
            return {
                "type": "tool_use",
                "id": part.id,
                "name": part.name,
                "input": msgspec.Raw(part.arguments),
            }
        case ToolResult():
            content = [_block(Text(part.text)), *map(_block, part.images)] if part.images else part.text
            result = {"type": "tool_result", "tool_use_id": part.call, "content": content}
            return {**result, "is_error": True} if part.is_error else result
