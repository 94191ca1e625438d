"""Streams recorded from real providers. They are not ours to ship, so they live beside the repository."""

import json
from pathlib import Path

import pytest

from tests.support.streams import calls_of, sse, text_of, thinking_of

STREAMS = Path(__file__).parents[3] / "shared" / "streams"
pytestmark = [
    pytest.mark.anyio,
    pytest.mark.skipif(not STREAMS.is_dir(), reason="the recordings in ../shared/streams are absent"),
]

WEATHER = {"location": "San Francisco"}
ELEMENTS = {"elements": [{"location": "San Francisco", "temperature": 58, "condition": "sunny"}]}
# The start of the text, the start of the thinking, the calls' arguments, input and output tokens.
EXPECTED = {
    "anthropic-fallback": ("The printing press was invented by", "", [], 412, 264),
    "anthropic-json-tool.1": ("", "", [ELEMENTS], 849, 47),
    "anthropic-message-delta-input-tokens": ("pong", "", [], 61, 2),
    "anthropic-refusal": ("", "", [], 18, 5),
    "anthropic-text": ("Hello! I'm doing well", "", [], 12, 30),
    "azure-model-router.1": ("Capital of Denmark.", "", [], 15, 78),
    "deepseek-tool-call": ("", "The user", [WEATHER], 339, 83),
    "groq-tool-call": ("", "", [{}], 210, 15),
    "mistral-reasoning": ("2 + 2 = 4", "The user is asking for 2+2", [], 10, 46),
    "mistral-tool-call": ("", "", [WEATHER], 124, 22),
    "xai-text": ("Hello", "First, the", [], 12, 291),
}


@pytest.mark.parametrize("file", sorted(STREAMS.glob("*/*.jsonl")), ids=lambda file: file.stem)
async def test_a_recorded_stream_is_understood(ask, model, file):
    model.reply(sse(*filter(None, file.read_text().split("\n"))))
    reply = await ask(kind=file.parent.name)
    assert reply.parts or reply.refusal
    if file.stem in EXPECTED:
        text, thinking, arguments, *tokens = EXPECTED[file.stem]
        assert text_of(reply).startswith(text) and thinking_of(reply).startswith(thinking)
        assert [json.loads(call[2]) for call in calls_of(reply)] == arguments
        assert [reply.usage.input_tokens, reply.usage.output_tokens] == tokens
        assert (reply.stop == "refusal") == ("refusal" in file.stem)
        assert bool(reply.notices) == ("fallback" in file.stem)
