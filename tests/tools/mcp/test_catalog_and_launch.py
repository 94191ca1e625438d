import re
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from clai_tui.config.models.agent import AgentSettings
from clai_tui.config.models.mcp import McpServer
from clai_tui.tools.base import Denied
from clai_tui.tools.mcp.catalog import alias, normalised, server_of
from clai_tui.tools.mcp.launch import filled, program_of
from clai_tui.tools.mcp.permission import review

NAMES = st.text("ab_.- é", min_size=1, max_size=90)
KEYS = st.sampled_from(["type", "properties", "required", "anyOf", "allOf", "items", "$ref", "$defs", "x"])
SCHEMAS = st.recursive(
    st.sampled_from(["object", "array", "#", "#/$defs/x", "x", True, None, 1]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)


@given(st.lists(st.tuples(NAMES, NAMES), unique=True, max_size=6))
def test_aliases_are_safe_and_distinct(pairs):
    names = [alias(*pair) for pair in pairs]
    assert len(set(names)) == len(pairs)
    for (server, _), name in zip(pairs, names, strict=True):
        assert re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name) and server_of(name, [server]) == server


@given(SCHEMAS)
def test_any_schema_becomes_a_plain_object_or_is_refused(schema):
    with suppress(ValueError):
        flat = normalised(schema)
        assert flat["type"] == "object" and not {"anyOf", "allOf", "$ref"} & set(flat)


@pytest.mark.parametrize(
    ("lists", "destructive", "expected"),
    [
        ({}, False, "allow"),
        ({"ask": (), "shell": "full"}, True, "ask"),
        ({"allow": ("s__*",)}, True, "allow"),
        ({"allow": ("s__*",), "ask": ("s__w*",)}, False, "ask"),
        ({"allow": ("s__write",), "ask": ("s__write",)}, False, "allow"),
        ({"allow": ("s__write",), "block": ("*__write",)}, False, "block"),
        ({"allow": ("*", "s__wri[t]e", "s__writ?")}, True, "ask"),
    ],
)
def test_block_wins_and_then_the_closer_entry(lists, destructive, expected):
    try:
        action = "ask" if review(AgentSettings(**lists), "s", "write", {}, destructive) else "allow"
    except Denied:
        action = "block"
    assert action == expected


@pytest.mark.parametrize(
    "line",
    [
        "npx -y package DATA",
        "npx -y CODE DATA",
        "uvx --from CODE name --repository DATA",
        "uv --directory CODE run name --root=DATA",
        "uvx --refresh package DATA",
        "python3 -m module DATA",
        "server DATA --config CODE",
    ],
)
def test_paths_in_arguments_are_told_apart_as_code_or_data(tmp_path, line):
    places = {name: str(tmp_path / name) for name in ("CODE", "DATA")}
    for name in places:
        (tmp_path / name).mkdir()
    command, *args = re.sub("CODE|DATA", r"${\g<0>}", line).split()
    program = program_of("s", filled(McpServer(command, tuple(args)), places.get))
    assert program.rights.write == (places["DATA"],)
    assert program.code == ((places["CODE"],) if "CODE" in line else ())
