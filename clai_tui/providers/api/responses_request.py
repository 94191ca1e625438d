"""Requests in the Responses format. The provider stores nothing: history is ours."""

from collections.abc import Sequence
from typing import Any, Literal

from clai_tui.protocol.messages import Image, Opaque, Part, Text, Thinking, ToolCall, ToolResult
from clai_tui.providers.api.history import Encoded
from clai_tui.providers.api.request import DEFAULT_OUTPUT_TOKENS, Draft, array, items
from clai_tui.providers.api.responses_stream import ResponsesDecoder
from clai_tui.providers.base import Listener
from clai_tui.providers.images import data_url

SMALLEST_OUTPUT_TOKENS = 16


class ResponsesFormat:
    id_pattern = "[A-Za-z0-9_-]{1,64}"

    def decoder(self, listener: Listener) -> ResponsesDecoder:
        return ResponsesDecoder(listener)

    def encode(self, role: Literal["user", "assistant", "tool"], parts: list[Part]) -> Encoded:
        if role == "assistant":
            return Encoded(role, items(_assistant_items(parts)))
        if role == "user":
            return Encoded(role, items([{"type": "message", "role": "user", "content": _content(parts)}]))
        return Encoded(role, items(_result(part) for part in parts if isinstance(part, ToolResult)))

    def fill(self, draft: Draft, history: Sequence[Encoded]) -> None:
        request, body = draft.request, draft.body
        body["store"] = False
        if request.system.strip():
            body["instructions"] = request.system
        if request.tools:
            # Strict mode, the default here, would make every optional argument required.
            body["tools"] = [
                {
                    "type": "function",
                    "name": tool.name,
                    "description": tool.description,
                    "parameters": tool.parameters,
                    "strict": False,
                }
                for tool in request.tools
            ]
        if request.max_output_tokens or not draft.offers("no limit", "max_output_tokens is required"):
            wanted = draft.output_tokens(request.max_output_tokens or DEFAULT_OUTPUT_TOKENS)
            body["max_output_tokens"] = max(wanted, SMALLEST_OUTPUT_TOKENS)
        if draft.offers("include", r"encrypted.content|\binclude\b"):
            body["include"] = ["reasoning.encrypted_content"]
        reasoning: dict[str, str] = {}
        effort = "none" if request.thinking == "off" else request.effort
        if effort and draft.offers(f'effort = "{effort}"', r"effort|'reasoning'", asked_for=True):
            reasoning["effort"] = effort
        if effort != "none" and draft.offers("summary", "summar|reasoning"):
            reasoning["summary"] = "auto"
        if reasoning:
            body["reasoning"] = reasoning
        if request.cache_key and draft.offers("prompt_cache_key"):
            body["prompt_cache_key"] = request.cache_key[-64:]
        body["input"] = array(encoded.items for encoded in history)


def _assistant_items(parts: list[Part]) -> list[dict[str, Any]]:
    output: list[dict[str, Any]] = []
    phase: dict[str, Any] = {}
    for part in parts:
        if isinstance(part, Text):
            output.append({"type": "message", "role": "assistant", "content": part.text, **phase})
            phase = {}
        elif isinstance(part, ToolCall):
            output.append(
                {"type": "function_call", "call_id": part.id, "name": part.name, "arguments": part.arguments}
            )
        elif isinstance(part, Thinking) and part.extra and "item" in part.extra:
            output.append(part.extra["item"])
        elif isinstance(part, Opaque) and "phase" in part.data:
            phase = part.data
    # Reasoning is rejected without the item that it led to.
    while output and output[-1].get("type") == "reasoning":
        output.pop()
    return output


def _result(result: ToolResult) -> dict[str, Any]:
    output = _content([Text(result.text), *result.images]) if result.images else result.text
    return {"type": "function_call_output", "call_id": result.call, "output": output}


def _content(parts: Sequence[Part]) -> list[dict[str, Any]]:
    content = []
    for part in parts:
        if isinstance(part, Text):
            content.append({"type": "input_text", "text": part.text})
        elif isinstance(part, Image):
            content.append({"type": "input_image", "image_url": data_url(part), "detail": "auto"})
    return content
