"""Requests in the Chat Completions format."""

from collections.abc import Sequence
from typing import Any, Literal

from clai_tui.protocol.messages import Image, Part, Text, Thinking, ToolCall, ToolResult
from clai_tui.providers.api.chat_stream import ChatDecoder
from clai_tui.providers.api.history import Encoded
from clai_tui.providers.api.request import Draft, array, items
from clai_tui.providers.base import Listener
from clai_tui.providers.endpoint import Endpoint
from clai_tui.providers.images import data_url

# Gemini rejects a call without a signature, and documents this one for calls that it did not make.
_NO_SIGNATURE = {"extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}}
# Mistral rejects a user's message straight after a tool's.
_ACKNOWLEDGEMENT = b'{"role":"assistant","content":"Noted."}'


class ChatFormat:
    def __init__(self, endpoint: Endpoint) -> None:
        self._preset = endpoint.preset
        self.id_pattern = "[A-Za-z0-9]{9}" if self._preset == "mistral" else "[A-Za-z0-9_-]{1,40}"

    def decoder(self, listener: Listener) -> ChatDecoder:
        return ChatDecoder(listener)

    def encode(self, role: Literal["user", "assistant", "tool"], parts: list[Part]) -> Encoded:
        if role == "assistant":
            message = self._assistant(parts)
            return Encoded(role, items([message]) if message["content"] or "tool_calls" in message else b"")
        if role == "user":
            return Encoded(role, items([_user(parts)]))
        results = [part for part in parts if isinstance(part, ToolResult)]
        messages = ({"role": "tool", "tool_call_id": r.call, "content": r.text} for r in results)
        # A tool's message holds only text.
        images = (_user([Text(f"From the result of {r.call}:"), *r.images]) for r in results if r.images)
        return Encoded(role, items(messages), items(images))

    def fill(self, draft: Draft, history: Sequence[Encoded]) -> None:
        request, body = draft.request, draft.body
        if draft.offers("stream_options", "stream_options|include_usage"):
            body["stream_options"] = {"include_usage": True}
        if request.tools:
            body["tools"] = [{"type": "function", "function": tool} for tool in request.tools]
        if request.max_output_tokens:
            older_name = self._preset != "openai" and draft.offers("max_tokens", "max_completion_tokens")
            name = "max_tokens" if older_name else "max_completion_tokens"
            body[name] = draft.output_tokens(request.max_output_tokens)
        self._ask_for_thinking(draft)
        if self._preset == "openai" and request.cache_key and draft.offers("prompt_cache_key"):
            body["prompt_cache_key"] = request.cache_key[-64:]
        claude = self._preset == "openrouter" and request.model.startswith("anthropic/")
        if claude and draft.offers("cache_control"):
            body["cache_control"] = {"type": "ephemeral"}
        system = [items([{"role": "system", "content": request.system}])] if request.system.strip() else []
        body["messages"] = array(system + self._in_order(history))

    def _ask_for_thinking(self, draft: Draft) -> None:
        request = draft.request
        effort, thinking = request.effort, "off" if request.effort == "none" else request.thinking
        if thinking and self._preset in ("deepseek", "zai"):
            if draft.offers(f'thinking = "{thinking}"', "thinking", asked_for=True):
                draft.body["thinking"] = {"type": "disabled" if thinking == "off" else "enabled"}
            effort = None if thinking == "off" else effort
        elif thinking == "off":
            effort = "none"
        if effort and draft.offers(f'effort = "{effort}"', "effort|reasoning|think", asked_for=True):
            if self._preset == "openrouter":
                draft.body["reasoning"] = {"effort": effort}
            else:
                draft.body["reasoning_effort"] = effort

    def _in_order(self, history: Sequence[Encoded]) -> list[bytes]:
        messages: list[bytes] = []
        waiting: list[bytes] = []
        after_results = False
        for encoded in (*history, None):
            if encoded and encoded.role == "tool":
                after_results = True
                if encoded.afterwards:
                    waiting.append(encoded.afterwards)
            elif after_results:
                after_results = False
                if self._preset == "mistral" and (waiting or (encoded and encoded.role == "user")):
                    messages.append(_ACKNOWLEDGEMENT)
                messages += waiting
                waiting.clear()
            if encoded:
                messages.append(encoded.items)
        return messages

    def _assistant(self, parts: list[Part]) -> dict[str, Any]:
        text = "".join(part.text for part in parts if isinstance(part, Text))
        message: dict[str, Any] = {"role": "assistant", "content": text or None}
        if calls := [self._call(part) for part in parts if isinstance(part, ToolCall)]:
            message["tool_calls"] = calls
            if self._preset == "gemini" and "extra_content" not in calls[0]:
                calls[0] |= _NO_SIGNATURE
        if self._preset == "deepseek":  # required beside tools, even where another model wrote the message
            message["reasoning_content"] = ""
        for part in parts:
            if isinstance(part, Thinking) and part.extra:
                message |= part.extra.get("message", {})
                if field := part.extra.get("field"):
                    message[field] = part.text
        return message

    @staticmethod
    def _call(call: ToolCall) -> dict[str, Any]:
        function = {"name": call.name, "arguments": call.arguments}
        return {"id": call.id, "type": "function", "function": function, **(call.extra or {})}


def _user(parts: Sequence[Part]) -> dict[str, Any]:
    if not any(isinstance(part, Image) for part in parts):
        return {"role": "user", "content": "\n\n".join(p.text for p in parts if isinstance(p, Text))}
    content: list[dict[str, Any]] = []
    for part in parts:
        if isinstance(part, Text):
            content.append({"type": "text", "text": part.text})
        elif isinstance(part, Image):
            content.append({"type": "image_url", "image_url": {"url": data_url(part)}})
    return {"role": "user", "content": content}
