import pytest
from hypothesis import given
from hypothesis import strategies as st

from clai_tui.config.step_templates import expand, unknown_names

NAMES = ("input", "prev", "first-draft")
OTHER_BRACES = [
    "{}",
    '{"a": 1}',
    "{ input }",
    "{{input}}",
    "{{user}}",
    "${HOME}",
    "a{3}",
    "{1..9}",
    "{a,b}",
    "{",
    "}",
]
tricky = st.lists(st.sampled_from([*OTHER_BRACES, "{input}", "{prev}", "\\{x}", "\\1", "$", "\\", "é"])).map(
    "".join
)
values = st.fixed_dictionaries(dict.fromkeys(NAMES, tricky | st.text()))


@given(st.lists(st.sampled_from([*NAMES, *OTHER_BRACES])), values)
def test_placeholders_are_replaced_once_and_other_braces_stay(parts, values):
    template = " ".join(f"{{{part}}}" if part in NAMES else part for part in parts)
    assert "".join(expand(template, values)) == " ".join(values.get(part, part) for part in parts)
    assert not list(unknown_names(template, NAMES))


@given(st.text("{}$ ab_1"))
def test_each_unknown_name_is_one_that_would_be_expanded(template):
    unknown = list(unknown_names(template, ()))
    assert "".join(expand(template, {})) == template
    assert "".join(expand(template, dict.fromkeys(unknown, "!"))).count("!") >= len(unknown)


@pytest.mark.parametrize(
    ("template", "expanded"),
    [('{"a":{input}}', '{"a":5}'), ("${input}", "$5"), ("/users/\\{id} \\{input}", "/users/{id} {input}")],
)
def test_neighbours_of_a_placeholder(template, expanded):
    assert "".join(expand(template, {"input": "5"})) == expanded
    assert not list(unknown_names(template, NAMES))
