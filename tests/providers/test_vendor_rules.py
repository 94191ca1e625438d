"""What single vendors demand of a Chat Completions request. Nothing is sent."""

import re

import msgspec

from clai_tui.config.models.provider import ProviderSettings
from clai_tui.config.presets import provider_table
from clai_tui.protocol.messages import Text, ToolCall, ToolResult
from clai_tui.providers.api.chat_request import ChatFormat
from clai_tui.providers.api.history import History, Omissions
from clai_tui.providers.api.request import Draft, Quirks
from clai_tui.providers.base import ModelRequest
from clai_tui.providers.endpoint import Endpoint
from tests.support.streams import message


def body_for(preset, model="m", **options):
    """A request that continues another model's step."""
    foreign = message("assistant", ToolCall("c", "t", "{}", "toolu_0123456789"), origin="other:m")
    messages = [message("user", "hi"), foreign, message("tool", ToolResult("c", "r")), message("user", "on")]
    api = ChatFormat(Endpoint.of("p", ProviderSettings(**provider_table(preset))))
    history = History("p:m", api.encode, api.id_pattern, Omissions())
    history.extend_to(messages)
    draft = Draft(ModelRequest(model=model, messages=messages, **options), Quirks())
    api.fill(draft, history.encoded)
    return msgspec.json.decode(msgspec.json.encode(draft.body))


def test_mistral_gets_short_ids_and_no_user_message_after_a_tool():
    sent = body_for("mistral")["messages"]
    assert re.fullmatch("[a-z0-9]{9}", sent[2]["tool_call_id"])
    assert [m["role"] for m in sent] == ["user", "assistant", "tool", "assistant", "user"]


def test_gemini_gets_a_placeholder_signature_for_a_foreign_call():
    assert body_for("gemini")["messages"][1]["tool_calls"][0]["extra_content"]["google"]["thought_signature"]


def test_deepseek_gets_its_thinking_switch_and_empty_reasoning_for_a_foreign_call():
    body = body_for("deepseek", thinking="adaptive")
    assert (body["thinking"], body["messages"][1]["reasoning_content"]) == ({"type": "enabled"}, "")


def test_deepseek_has_no_effort_of_none_and_wants_reasoning_in_every_reply():
    body = body_for("deepseek", effort="none")
    assert body["thinking"] == {"type": "disabled"} and "reasoning_effort" not in body
    api = ChatFormat(Endpoint.of("p", ProviderSettings(**provider_table("deepseek"))))
    assert msgspec.json.decode(api.encode("assistant", [Text("Noted.")]).items)["reasoning_content"] == ""


def test_openrouter_is_asked_to_cache_for_claude():
    body = body_for("openrouter", "anthropic/claude-sonnet-5-6", effort="low")
    assert (body["cache_control"], body["reasoning"]) == ({"type": "ephemeral"}, {"effort": "low"})
