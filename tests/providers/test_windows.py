import anyio
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clai_tui.config.models.provider import ProviderSettings
from clai_tui.config.models.values import ModelName
from clai_tui.providers.endpoint import Endpoint
from clai_tui.providers.pricing import published_window
from clai_tui.providers.windows import Windows, stated_window


@pytest.mark.parametrize(
    ("error", "window"),
    [
        ("This model's maximum context length is 8192 tokens. However, you requested 9000", 8192),
        ("prompt is too long: 250000 tokens > 200000 maximum", 200_000),
        ("input length and `max_tokens` exceed context limit: 190000 + 32000 > 200000", 200_000),
        ("request (5000 tokens) exceeds the available context size (4096 tokens)", 4096),
        ("input token count (1200000) exceeds the maximum number of tokens allowed (1048575)", 1_048_575),
        ("Prompt contains 40000 tokens, too large for model with 32768 maximum context length", 32_768),
        ("Input tokens exceed the configured limit of 272,000 tokens", 272_000),
        ("HTTP 413 from http://localhost:8080/v1: over the limit of 33554432 bytes", None),
    ],
)
def test_the_window_is_read_from_an_overflow_error(error, window):
    assert stated_window(error) == window


@given(st.text())
def test_any_number_of_any_text_is_a_usable_window_or_none(text):
    assert (stated_window(f"maximum context length is {text}") or 1000) >= 1000


def test_published_windows_apply_to_hosted_models_only():
    hosted = Endpoint.of("p", ProviderSettings("openai"))
    local = Endpoint.of("p", ProviderSettings("openai", "http://localhost:11434"))
    assert published_window(hosted, "gpt-4o") == 128_000
    assert published_window(hosted, "unheard-of") is None and published_window(local, "deepseek-chat") is None


@pytest.mark.anyio
async def test_agents_that_start_together_ask_for_the_window_once(pool, model):
    asked = []

    async def provider(name, settings):
        asked.append(name)
        return await pool.get(name, settings)

    windows = Windows(provider)
    async with anyio.create_task_group() as agents:
        for _ in range(20):
            agents.start_soon(
                windows.look_up, ModelName.parse("p:scripted"), ProviderSettings("openai", model.url)
            )
    assert asked == ["p"]
