import json

import pytest

from clai_tui.config.models.provider import ProviderSettings
from clai_tui.protocol.messages import Image, ToolResult, ToolSpec
from clai_tui.providers.base import ProviderError
from clai_tui.providers.pool import Providers
from tests.support.streams import KINDS, Asker, message, stored, text_of

pytestmark = [pytest.mark.anyio, pytest.mark.parametrize("kind", KINDS)]

CITY = {"type": "object", "properties": {"city": {"enum": ["Paris", "Rome"]}}, "required": ["city"]}
WEATHER = ToolSpec("get_weather", "The weather in a city.", CITY)


@pytest.fixture
async def ask(llama_url):
    pool = Providers({})
    yield Asker(pool, llama_url)
    await pool.aclose()


async def test_a_reply_is_streamed(ask, kind):
    reply = await ask(message("user", "What is the capital of France?"), kind=kind, max_output_tokens=24)
    assert "Paris" in text_of(reply) and len(ask.heard.texts) > 1
    assert reply.usage.input_tokens > 10 and reply.usage.unpriced_tokens == reply.usage.tokens


async def test_earlier_turns_are_read(ask, kind):
    earlier = [message("user", "Name your dog."), message("assistant", "My dog is called Rex.")]
    reply = await ask(*earlier, message("user", "What is your dog called?"), kind=kind, max_output_tokens=24)
    assert "Rex" in text_of(reply)


async def test_a_tool_is_called_and_its_result_used(ask, kind):
    question = message("user", "What is the weather in Paris?")
    options = {"kind": kind, "tools": [WEATHER], "max_output_tokens": 48}
    step = stored(await ask(question, **options))
    [call] = step.calls
    assert call.name == "get_weather" and json.loads(call.arguments)["city"] in ("Paris", "Rome")
    reply = await ask(question, step, message("tool", ToolResult(call.id, "sunny")), **options)
    assert "sunny" in text_of(reply).lower()


async def test_the_connection_test_finds_the_model(ask, kind):
    result = await ask.pool.check("p", ProviderSettings(kind, ask.url), None)
    assert (result.ok, result.model) == (True, "smol"), result.detail


async def test_an_image_is_left_out_for_a_model_without_vision(ask, kind):
    reply = await ask(message("user", "Hello", Image("image/png", b"png")), kind=kind, max_output_tokens=16)
    assert text_of(reply) and "Images were left out" in reply.notices[0]


async def test_a_prompt_past_the_context_is_told_apart(ask, kind):
    with pytest.raises(ProviderError) as caught:
        await ask(message("user", "word " * 10_000), kind=kind)
    assert caught.value.kind == "context"
