"""Replies in the Messages format."""

import json
from contextlib import suppress
from typing import Any

import msgspec

from clai_tui.protocol.messages import Opaque, Part, Text, Thinking, ToolCall
from clai_tui.protocol.plain_text import valid_text
from clai_tui.protocol.runs import Usage
from clai_tui.providers.api.decoder import (
    Decoder,
    Spent,
    Written,
    count,
    decode_broken_text,
    model_of,
    valid_data,
)
from clai_tui.providers.api.errors import stream_error
from clai_tui.providers.base import Listener, ProviderError


class _Delta(msgspec.Struct, gc=False):
    type: str = ""
    text: str | None = None
    thinking: str | None = None
    partial_json: str | None = None
    signature: str | None = None
    content: Any = None
    stop_reason: str | None = None
    stop_details: dict[str, Any] | None = None


class _Event(msgspec.Struct, gc=False):
    type: str = ""
    index: int = 0
    delta: _Delta | None = None
    content_block: dict[str, Any] | None = None
    message: Any = None
    usage: dict[str, Any] | None = None
    error: Any = None


_decode = msgspec.json.Decoder(_Event).decode


class _Block:
    def __init__(self, decoder: Decoder, start: dict[str, Any]) -> None:
        self.start = start
        self.type = start.get("type")
        self.signature = [start.get("signature") or ""]
        listener = decoder.listener
        hear = (
            listener.text if self.type == "text" else listener.thinking if self.type == "thinking" else None
        )
        self.written = Written(decoder, hear)
        if hear:
            self.written.add(start.get("text") or start.get("thinking") or "")

    def part(self) -> Part:
        written = self.written.finish()
        if self.type == "text":
            return Text(written)
        if self.type == "thinking":
            signature = valid_text("".join(self.signature))
            return Thinking(written, {"signature": signature} if signature else None)
        start = valid_data(self.start)
        if self.type == "tool_use":
            arguments = written or (json.dumps(start["input"]) if start.get("input") else "")
            return ToolCall("", str(start.get("name") or ""), arguments, str(start.get("id") or ""))
        if "input" in start:
            with suppress(msgspec.DecodeError):
                start["input"] = msgspec.json.decode(written)
        elif written:
            start["content"] = written
        return Opaque(start)


class AnthropicDecoder(Decoder):
    def __init__(self, listener: Listener) -> None:
        super().__init__(listener)
        self._blocks: list[_Block] = []
        self._by_index: dict[int, _Block] = {}
        self._usage: dict[str, Any] = {}
        self._model: str | None = None

    def feed(self, event: bytes) -> None:
        try:
            read = _decode(event)
        except msgspec.DecodeError, UnicodeDecodeError:
            if event == b"[DONE]":  # from gateways that also speak Chat Completions
                return
            read = decode_broken_text(event, _Event)
        delta = read.delta
        if read.type == "content_block_delta" and delta:
            block = self._by_index.get(read.index)
            if block is None:
                block = self._open(read.index, {"type": "thinking" if delta.thinking else "text"})
            if text := delta.text or delta.thinking or delta.partial_json or delta.content:
                block.written.add(text)
                # Arguments are held back until each value is whole, which for a file takes minutes.
                self.working_unseen = bool(delta.partial_json)
            elif delta.signature:
                block.signature.append(delta.signature)
                self.characters += 1
        elif read.type == "content_block_start":
            self._open(read.index, read.content_block or {})
        elif read.type == "content_block_stop":
            if block := self._by_index.get(read.index):
                block.written.finish()
        elif read.type == "message_start":
            self._start(read.message or {})
        elif read.type == "message_delta":
            self._usage |= {key: value for key, value in (read.usage or {}).items() if value}
            if delta and delta.stop_reason:
                self._finish(delta.stop_reason, delta.stop_details)
        elif read.type == "message_stop":
            self.complete = self.ended = True
        elif read.type == "error" or read.error:
            raise stream_error(read.error or read.message)

    def feed_whole(self, body: bytes) -> None:
        message = decode_broken_text(body, dict[str, Any])
        if message.get("error"):
            raise stream_error(message)
        self._start(message)

    def parts(self) -> list[Part]:
        handovers = [i for i, block in enumerate(self._blocks) if block.type == "fallback"]
        last_handover = max(handovers, default=0)
        # A model that declined leaves its text, but nothing to run or to verify.
        kept = [b for i, b in enumerate(self._blocks) if i >= last_handover or b.type in ("text", "fallback")]
        served = [model_of(i) for i in self._iterations() if i.get("type") == "fallback_message"]
        named = [to for i in handovers if isinstance(to := self._blocks[i].start.get("to"), dict)]
        if substitutes := served or [model_of(to) for to in named]:
            self.notices.append(f"The chosen model declined, so Anthropic passed this to {substitutes[-1]}.")
        return [block.part() for block in kept]

    def spent(self) -> list[Spent]:
        iterations = self._iterations()
        if any(iteration.get("type") != "message" for iteration in iterations):
            # The totals cover only the model that answered. One that declined before writing is not billed.
            billed = [i for i in iterations[:-1] if count(i, "output_tokens")] + iterations[-1:]
            return [Spent(messages_usage(usage), model_of(usage) or self._model) for usage in billed]
        return [Spent(messages_usage(self._usage), self._model)] if self._usage else []

    def _iterations(self) -> list[dict[str, Any]]:
        iterations = self._usage.get("iterations")
        return [i for i in iterations if isinstance(i, dict)] if isinstance(iterations, list) else []

    def _start(self, message: dict[str, Any]) -> None:
        self._usage |= message.get("usage") or {}
        self._model = model_of(message)
        for index, block in enumerate(message.get("content") or ()):
            self._open(index, block)
        if message.get("stop_reason"):
            self._finish(message["stop_reason"], message.get("stop_details"))

    def _open(self, index: int, start: dict[str, Any]) -> _Block:
        block = self._by_index[index] = _Block(self, start)
        self._blocks.append(block)
        self.working_unseen = block.type != "text"
        self.characters += self.working_unseen
        return block

    def _finish(self, reason: str, details: dict[str, Any] | None) -> None:
        if reason == "schema_enforcement_failed":
            raise ProviderError("server", "the reply did not match its schema, and was discarded")
        self.complete, self.working_unseen = True, False
        if reason == "refusal":
            explanation = (details or {}).get("explanation") or "The model declined to answer."
            self.stop, self.refusal = "refusal", valid_text(explanation)
        elif reason == "pause_turn":
            self.stop = "pause"
        elif reason == "max_tokens":
            self.stop = "length"
        elif reason == "model_context_window_exceeded":
            self.stop = "length"
            self.notices.append("The reply was cut short: the model's context window is full.")


def messages_usage(usage: dict[str, Any]) -> Usage:
    read, write = count(usage, "cache_read_input_tokens"), count(usage, "cache_creation_input_tokens")
    return Usage(count(usage, "input_tokens") + read + write, count(usage, "output_tokens"), 0.0, read, write)
