"""Replies in the Chat Completions format, as its many servers send them."""

import json
import re
from typing import Any

import msgspec

from clai_tui.protocol.messages import Part, Text, Thinking, ToolCall
from clai_tui.protocol.plain_text import valid_text
from clai_tui.providers.api.decoder import (
    FILTERED,
    Decoder,
    Spent,
    Written,
    decode_broken_text,
    openai_usage,
    valid_data,
)
from clai_tui.providers.api.errors import stream_error
from clai_tui.providers.api.think_tags import ThinkSplitter
from clai_tui.providers.base import Listener, ProviderError

_FAILED = ("error", "network_error", "insufficient_system_resource", "abort", "malformed_function_call")
_CUT_OFF = ("length", "max_tokens", "model_length", "model_context_window_exceeded")
_FILTERS = ("content_filter", "sensitive", "safety", "refusal")


class _Function(msgspec.Struct, gc=False):
    name: str | None = None
    arguments: Any = None


class _CallDelta(msgspec.Struct, gc=False):
    index: int | None = None
    id: str | int | None = None
    function: _Function | None = None
    extra_content: Any = None


class _Delta(msgspec.Struct, gc=False):
    content: str | list[Any] | None = None
    reasoning_content: Any = None
    reasoning: Any = None
    reasoning_details: list[dict[str, Any]] | None = None
    refusal: str | None = None
    tool_calls: list[_CallDelta] | None = None
    extra_content: Any = None


class _Choice(msgspec.Struct, gc=False):
    delta: _Delta | None = None
    finish_reason: str | None = None
    error: Any = None


class _Chunk(msgspec.Struct, gc=False):
    choices: list[_Choice] | None = None
    model: str | None = None
    usage: dict[str, Any] | None = None
    x_groq: dict[str, Any] | None = None
    citations: Any = None
    error: Any = None


_decode = msgspec.json.Decoder(_Chunk).decode


class _Call:
    def __init__(self, decoder: Decoder) -> None:
        self.wire_id = ""
        self.name = ""
        self.arguments = Written(decoder)
        self.extra: dict[str, Any] | None = None

    def is_whole(self) -> bool:
        pieces = self.arguments.pieces
        if not pieces or not pieces[-1].rstrip().endswith("}"):
            return False
        try:
            json.loads("".join(pieces))
        except ValueError:
            return False
        return True


class ChatDecoder(Decoder):
    def __init__(self, listener: Listener) -> None:
        super().__init__(listener)
        self._text = Written(self, listener.text)
        self._thinking = Written(self, listener.thinking)
        self._refusal = Written(self)
        self._splitter = ThinkSplitter(self._text.add, self._thinking.add)
        self._thinking_field = ""
        self._details: list[tuple[dict[str, Any], dict[str, list[str]]]] = []
        self._message_extras: dict[str, Any] = {}
        self._calls: list[_Call] = []
        self._by_index: dict[int, _Call] = {}
        self._by_id: dict[str, _Call] = {}
        self._citations: Any = None
        self._usage: dict[str, Any] | None = None
        self._model: str | None = None

    def feed(self, event: bytes) -> None:
        try:
            chunk = _decode(event)
        except msgspec.DecodeError, UnicodeDecodeError:
            if event == b"[DONE]":
                self.ended = True
                self.complete |= self.characters > 0
                return
            chunk = decode_broken_text(event, _Chunk)
        if usage := chunk.usage or (chunk.x_groq and chunk.x_groq.get("usage")):
            self._usage, self._model = usage, chunk.model
        if chunk.error:
            raise stream_error(chunk.error)
        if chunk.citations:
            self._citations = chunk.citations
        if not chunk.choices:
            return
        choice = chunk.choices[0]
        if delta := choice.delta:
            if delta.reasoning_content or delta.reasoning or delta.reasoning_details:
                self._add_reasoning(delta)
            if content := delta.content:
                if isinstance(content, str):
                    self._splitter.feed(content)
                else:
                    self._add_blocks(content, self._text)
            if delta.tool_calls:
                for fragment in delta.tool_calls:
                    self._add_to_call(fragment)
            if delta.refusal:
                self._refusal.add(delta.refusal)
            if delta.extra_content:
                self._add_extra_content(delta.extra_content)
        if choice.error:
            raise stream_error(choice.error)
        if choice.finish_reason:
            self._finish(choice.finish_reason.lower())

    def feed_whole(self, body: bytes) -> None:
        reply = decode_broken_text(body, dict[str, Any])
        for choice in reply.get("choices") or ():
            choice["delta"] = choice.get("message") or {}
            choice["finish_reason"] = choice.get("finish_reason") or "stop"
            for index, call in enumerate(choice["delta"].get("tool_calls") or ()):
                call["index"] = index
        self.feed(json.dumps(reply).encode())

    def parts(self) -> list[Part]:
        self._splitter.finish()
        thinking = self._thinking.finish()
        if self._splitter.unclosed and not self._calls:
            self._text.add(thinking.strip())  # the answer is somewhere in there
        self._add_sources()
        if refusal := self._refusal.finish():
            self.stop, self.refusal = "refusal", refusal
        parts: list[Part] = []
        if (extra := self._thinking_extra()) or thinking.strip():
            parts.append(Thinking(thinking, extra or None))
        parts.append(Text(self._text.finish()))
        for call in self._calls:
            arguments = call.arguments.finish()
            if call.name or arguments:
                name, wire_id = valid_text(call.name), valid_text(call.wire_id)
                parts.append(ToolCall("", name, arguments, wire_id, valid_data(call.extra)))
        return parts

    def spent(self) -> list[Spent]:
        if not self._usage:
            return []
        spent = openai_usage(self._usage, "prompt_tokens", "completion_tokens")
        return [msgspec.structs.replace(spent, model=self._model)]

    def _finish(self, reason: str) -> None:
        if reason in _FAILED:
            raise ProviderError("server", f"the reply failed: it ended with {reason}")
        self.complete = True
        if reason in _CUT_OFF:
            self.stop = "length"
        elif reason.startswith(_FILTERS):
            self.stop, self.refusal = "refusal", FILTERED

    def _add_reasoning(self, delta: _Delta) -> None:
        """Servers may send the same words in several fields."""
        words = delta.reasoning_content or delta.reasoning
        if shown := bool(words) and isinstance(words, str):
            self._thinking_field = "reasoning_content" if delta.reasoning_content else "reasoning"
            self._thinking.add(words)
        for detail in delta.reasoning_details or ():
            self._add_detail(detail)
            if not shown and isinstance(words := detail.get("text") or detail.get("summary"), str):
                self._thinking.add(words)

    def _add_detail(self, fragment: dict[str, Any]) -> None:
        """OpenRouter streams each block in fragments, and wants it back whole."""
        detail, texts = self._details[-1] if self._details else ({}, {})
        continues = (
            fragment.get("type") in ("reasoning.text", "reasoning.summary")
            and all(fragment.get(key) == detail.get(key) for key in ("type", "index"))
            and not detail.get("signature")
        )
        if not continues:
            detail, texts = {}, {}
            self._details.append((detail, texts))
        for key, value in fragment.items():
            if key in ("text", "summary") and isinstance(value, str):
                texts.setdefault(key, []).append(value)
            elif value or key not in detail:
                detail[key] = value

    def _thinking_extra(self) -> dict[str, Any]:
        """How `ChatFormat` is to return it: the field for the text, and others to copy into the message."""
        message = self._message_extras
        if self._details:
            message["reasoning_details"] = [
                detail | {key: "".join(pieces) for key, pieces in texts.items()}
                for detail, texts in self._details
            ]
        extra: dict[str, Any] = {"message": valid_data(message)} if message else {}
        if self._thinking_field and not self._details:
            extra["field"] = self._thinking_field
        return extra

    def _add_blocks(self, blocks: Any, target: Written) -> None:
        """Mistral sends content as a list of typed blocks."""
        for block in blocks if isinstance(blocks, list) else [blocks]:
            if isinstance(block, str):
                target.add(block)
            elif isinstance(block, dict) and block.get("type") == "thinking":
                self._add_blocks(block.get("thinking"), self._thinking)
            elif isinstance(block, dict) and isinstance(block.get("text"), str):
                target.add(block["text"])

    def _add_extra_content(self, extra: Any) -> None:
        """Gemini's signature, outside any call: it belongs to the latest one, if there is one without."""
        if self._calls and self._calls[-1].extra is None:
            self._calls[-1].extra = {"extra_content": extra}
        elif "thought_signature" in str(extra):
            self._message_extras["extra_content"] = extra

    def _add_to_call(self, fragment: _CallDelta) -> None:
        function = fragment.function or _Function()
        call = self._call_for(fragment, function)
        if fragment.index is not None:
            self._by_index[fragment.index] = call
        if function.name and function.name != call.name:
            call.name += function.name
            self.characters += len(function.name)
        if (arguments := function.arguments) is not None:
            call.arguments.add(arguments if isinstance(arguments, str) else json.dumps(arguments))
        if fragment.extra_content:
            call.extra = {"extra_content": fragment.extra_content}

    def _call_for(self, fragment: _CallDelta, function: _Function) -> _Call:
        """Servers repeat, omit and reuse both ids and indexes."""
        wire_id = str(fragment.id or "")
        at_index = None if fragment.index is None else self._by_index.get(fragment.index)
        latest = self._calls[-1] if self._calls else None
        call: _Call | None
        if at_index and (not wire_id or at_index.wire_id in ("", wire_id)):
            call = at_index
        elif not function.name:
            call = self._by_id.get(wire_id) or at_index or latest
            if call and wire_id not in ("", call.wire_id) and (at_index is None or call.is_whole()):
                call = None  # its name is still to come
        elif fragment.index is not None and at_index is None:
            call = None
        else:
            call = self._by_id.get(wire_id) if wire_id else latest
        if call and function.name and call.name:
            # A last fragment may repeat the name, but not with more arguments.
            another = function.name != call.name or str(function.arguments or "").strip()
            if (another or not (wire_id or at_index)) and call.is_whole():
                call = None
        if call is None:
            call = _Call(self)
            self._calls.append(call)
        if wire_id and not call.wire_id:
            call.wire_id = wire_id
            self._by_id[wire_id] = call
        return call

    def _add_sources(self) -> None:
        """A model that searches cites its sources by number, and lists them only beside the text."""
        if isinstance(self._citations, list) and re.search(r"\[\d+\]", "".join(self._text.pieces)):
            self._text.add("\n\n" + "\n".join(f"[{n}] {url}" for n, url in enumerate(self._citations, 1)))
