"""Changing bytes seldom turns one JSON type into another, so these do it at every place."""

import json

import pytest

from clai_tui.config.front_matter import split_front_matter
from tests.fuzz.targets import TARGETS
from tests.soak.wire import reply_events
from tests.support import streams

ODD_VALUES = [None, True, -1, 1e999, 10**30, "", "\ud800", "\0", [], [1], ["\udc00"], {}, {"a": [None]}]
RARE_EVENTS = {
    "openai": [
        {"model": "m", "usage": {"prompt_tokens": 1, "cost": {"total_cost": 1}}, "citations": ["u"]},
        streams.delta(content=[{"type": "thinking", "thinking": "t"}, {"text": "[1]"}], refusal=""),
        streams.delta(reasoning_details=[{"type": "reasoning.text", "text": "t"}], extra_content={}),
    ],
    "openai-responses": [
        *streams.item(7, {"type": "message", "phase": "p", "content": [{"text": "t", "refusal": ""}]}),
        *streams.item(8, {"type": "function_call"}, "function_call_arguments", "{}"),
        {"type": "response.incomplete", "response": {"model": "m", "usage": {}, "incomplete_details": {}}},
    ],
    "anthropic": [
        {
            "type": "message_start",
            "message": {"model": "m", "content": [{"type": "thinking", "signature": ""}]},
        },
        *streams.block(7, {"type": "fallback", "to": {"model": "m"}}),
        {"type": "message_delta", "delta": {"stop_reason": "refusal", "stop_details": {"explanation": "e"}}},
        {"type": "message_delta", "usage": {"iterations": [{"type": "fallback_message", "model": "m"}]}},
    ],
}
SERVERS = [
    {"type": "stdio", "command": "npx", "args": ["-y"], "env": {"KEY": "v"}, "cwd": "/x", "timeout": 5},
    {"command": {"path": "npx", "args": ["a"]}, "disabled": False, "envFile": "f", "autoApprove": ["t"]},
    {"url": "https://x.test", "headers": {"A": "b"}, "oauth": {"clientId": "c", "scopes": ["s"]}},
]


def variations(data):
    yield from ODD_VALUES
    if isinstance(data, dict):
        for key, value in data.items():
            yield from ({**data, key: odd} for odd in variations(value))
    elif isinstance(data, list):
        for place, value in enumerate(data):
            yield from ([*data[:place], odd, *data[place + 1 :]] for odd in variations(value))


def failures(name, inputs):
    """One input for each different error."""
    found = {}
    for data in inputs:
        try:
            TARGETS[name][0](data)
        except Exception as error:
            found.setdefault(repr(error)[:100], data)
    return found


@pytest.mark.parametrize("name", TARGETS)
def test_an_input_that_is_cut_short_is_read_or_refused(name):
    cuts = (sample[:end] for sample in TARGETS[name][1] for end in range(len(sample), 0, -len(sample) // 40))
    assert failures(name, cuts) == {}


@pytest.mark.parametrize(
    ("name", "kind"),
    [("chat_stream", "openai"), ("responses_stream", "openai-responses"), ("anthropic_stream", "anthropic")],
)
def test_a_stream_with_a_value_of_the_wrong_kind_is_read_or_refused(name, kind):
    usual = reply_events(kind, "text", [("bash", {"command": "ls"})], 10)
    for events in usual, usual + RARE_EVENTS[kind]:
        varied = (odd for odd in variations(events) if isinstance(odd, list))
        sent = ("".join(f"data: {json.dumps(event)}\n\n" for event in odd).encode() for odd in varied)
        assert failures(name, sent) == {}


@pytest.mark.parametrize("name", ["claude_lines", "codex_lines", "acp_lines"])
def test_a_clis_line_with_a_value_of_the_wrong_kind_is_read_or_refused(name):
    lines = [json.loads(line) for line in TARGETS[name][1][0].splitlines()]
    varied = (odd for odd in variations(lines) if isinstance(odd, list))
    assert failures(name, ("\n".join(map(json.dumps, odd)).encode() for odd in varied)) == {}


def test_a_pasted_server_with_a_value_of_the_wrong_kind_is_read_or_refused():
    pasted = ({"mcpServers": {"a": odd}} for server in SERVERS for odd in variations(server))
    assert failures("mcp_import", (json.dumps(text).encode() for text in pasted)) == {}


def test_pasted_text_with_an_escape_that_is_no_character_is_refused():
    assert failures("mcp_import", [rb"{\U00110000: 1}", rb"\U01100000`", rb'{"a": "\U00110000"}']) == {}


def test_an_archive_with_an_odd_name_or_time_is_read_or_refused():
    members = json.loads(TARGETS["archive"][1][0])
    odd_members = [
        *(["files/x", "0", "", {"mtime": time}] for time in ("nan", "inf", "-1e30", "soon")),
        *([f"files/{name}", kind, "a", {}] for name in ("n" * 300, "é" * 200, "é\0") for kind in "025"),
        *(["files/x", "2", target, {}] for target in ("", "t" * 5000, "é\0")),
    ]
    assert (
        failures("archive", (json.dumps([members[0], odd, members[-1]]).encode() for odd in odd_members))
        == {}
    )


def test_front_matter_with_an_escape_that_is_no_character_is_still_text():
    escapes = (r"\ud800", r"\ud83d\ude00", r"\U00110000", r"\0")
    assert failures("front_matter", (f'---\nname: "{escape}"\n---\n'.encode() for escape in escapes)) == {}
    assert split_front_matter('---\ntags: ["\\ud83d\\ude00"]\n---\n').value("tags") == ["\U0001f600"]
