"""Replies in the Responses format."""

from typing import Any

import msgspec

from clai_tui.protocol.messages import Opaque, Part, Text, Thinking, ToolCall
from clai_tui.protocol.plain_text import one_line, valid_text
from clai_tui.providers.api.decoder import (
    FILTERED,
    Decoder,
    Spent,
    Written,
    decode_broken_text,
    model_of,
    openai_usage,
    valid_data,
)
from clai_tui.providers.api.errors import stream_error
from clai_tui.providers.base import Listener

_ITEM_OF_DELTA = {
    "response.output_text.delta": "message",
    "response.reasoning_summary_text.delta": "reasoning",
    "response.reasoning_text.delta": "reasoning",
    "response.function_call_arguments.delta": "function_call",
}
_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed", "response.done")


class _Event(msgspec.Struct, gc=False):
    type: str = ""
    delta: Any = None
    output_index: int | None = None
    item_id: str | None = None
    item: dict[str, Any] | None = None
    response: dict[str, Any] | None = None
    error: Any = None


_decode = msgspec.json.Decoder(_Event).decode


class _Item:
    def __init__(self, decoder: Decoder, kind: str) -> None:
        self.kind = kind
        self.data: dict[str, Any] = {}
        listener = decoder.listener
        hear = listener.text if kind == "message" else listener.thinking if kind == "reasoning" else None
        self.written = Written(decoder, hear)

    def texts(self, field: str, key: str) -> list[str]:
        return [block[key] for block in self.data.get(field) or () if isinstance(block.get(key), str)]

    def close(self, data: dict[str, Any]) -> None:
        """Some servers send no deltas, only the finished item."""
        self.data = data
        if self.kind in ("message", "reasoning") and not self.written.finish():
            self.written.add(
                "\n\n".join(self.texts("summary", "text")) or "".join(self.texts("content", "text"))
            )
            self.written.finish()

    def parts(self) -> list[Part]:
        written, data = self.written.finish(), valid_data(self.data)
        if self.kind == "message":
            phase = [Opaque({"phase": data["phase"]})] if written and data.get("phase") else []
            return [*phase, Text(written)]
        if self.kind == "reasoning":
            # Without its content, an item only points into a store that we turned off.
            replayable = data.get("encrypted_content") or data.get("content")
            item = {key: value for key, value in data.items() if key != "status" and value is not None}
            return (
                [Thinking(written, {"item": item} if replayable else None)] if written or replayable else []
            )
        if self.kind == "function_call":
            arguments = str(data.get("arguments") or written)
            return [ToolCall("", str(data.get("name") or ""), arguments, str(data.get("call_id") or ""))]
        return []


class ResponsesDecoder(Decoder):
    def __init__(self, listener: Listener) -> None:
        super().__init__(listener)
        self._items: list[_Item] = []
        self._by_place: dict[int | str | None, _Item] = {}
        self._response: dict[str, Any] = {}

    def feed(self, event: bytes) -> None:
        try:
            read = _decode(event)
        except msgspec.DecodeError, UnicodeDecodeError:
            if event == b"[DONE]":
                return
            read = decode_broken_text(event, _Event)
        if kind := _ITEM_OF_DELTA.get(read.type):
            if read.delta:
                self._item(read, kind, read.item_id).written.add(read.delta)
                self.working_unseen = kind == "reasoning"
        elif read.type in ("response.output_item.added", "response.output_item.done") and read.item:
            kind = read.item.get("type", "")
            item = self._item(read, kind, read.item.get("id") or read.item.get("call_id"))
            self.working_unseen = kind != "message"
            self.characters += self.working_unseen
            if read.type.endswith("done"):
                item.close(read.item)
            else:
                item.data = read.item
        elif read.type == "response.reasoning_summary_part.added":
            if (written := self._item(read, "reasoning", read.item_id).written).pieces:
                written.add("\n\n")
        elif read.type == "response.refusal.delta":
            self.characters += len(read.delta or "")
        elif read.type in _LAST_EVENTS:
            self._finish(read.response or {})
        elif read.type == "error" or read.error:
            raise stream_error(decode_broken_text(event, dict[str, Any]))

    def feed_whole(self, body: bytes) -> None:
        response = decode_broken_text(body, dict[str, Any])
        if "output" in response or response.get("error"):
            self._finish(response)

    def parts(self) -> list[Part]:
        if refusal := "".join(text for item in self._items for text in item.texts("content", "refusal")):
            self.stop, self.refusal = "refusal", valid_text(refusal)
        return [part for item in self._items for part in item.parts()]

    def spent(self) -> list[Spent]:
        if not isinstance(usage := self._response.get("usage"), dict):
            return []
        spent = openai_usage(usage, "input_tokens", "output_tokens")
        return [msgspec.structs.replace(spent, model=model_of(self._response))]

    def _item(self, event: _Event, kind: str, item_id: str | None) -> _Item:
        """By position, since some gateways change an item's id with every event; llama.cpp sends none."""
        place = item_id if event.output_index is None else event.output_index
        item = self._by_place.get(place)
        if item is None or item.kind != kind:
            item = self._by_place[place] = _Item(self, kind)
            self._items.append(item)
        return item

    def _finish(self, response: dict[str, Any]) -> None:
        self._response = response
        if response.get("error") or response.get("status") in ("failed", "cancelled"):
            raise stream_error(response.get("error") or f"its status is {response['status']}")
        for kind in ("reasoning", "message", "function_call"):
            if not any(item.kind == kind for item in self._items):
                for data in response.get("output") or ():
                    if data.get("type") == kind:
                        self._items.append(_Item(self, kind))
                        self._items[-1].close(data)
        self.complete = self.ended = True
        if response.get("status") == "incomplete":
            self.stop = "length"
            reason = (response.get("incomplete_details") or {}).get("reason")
            if reason == "content_filter":
                self.stop, self.refusal = "refusal", FILTERED
            elif reason and reason != "max_output_tokens":
                self.notices.append(f"The provider cut the reply short: {one_line(str(reason), 100)}.")
