from contextlib import suppress

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from clai_tui.config.front_matter import split_front_matter

QUICK = settings(max_examples=150, derandomize=True, deadline=None, database=None)


@pytest.mark.parametrize(
    ("written", "text"),
    [
        ("Use when: a deploy fails", "Use when: a deploy fails"),
        ("no", "no"),
        ("[beta] Sorts [a] [b]", "[beta] Sorts [a] [b]"),
        ("[beta]", "[beta]"),
        ('"Say \\"hi\\": twice"', 'Say "hi": twice'),
        ('"Say "hi" twice"', 'Say "hi" twice'),
        ('"Ship it" means deploy', '"Ship it" means deploy'),
        ("'It's quick'", "It's quick"),
        (">-\n  Folded: one\n  two", "Folded: one two"),
        ("|\n  Kept\n\n  # lines", "Kept # lines"),
        ("\n  Starts below: with\n  a colon", "Starts below: with a colon"),
        ("\n  Triggers: deploy", "Triggers: deploy"),
        (
            "Goes on\nwithout an indent, at\nhttps://example.com",
            "Goes on without an indent, at https://example.com",
        ),
        ("Fixes #12 in C# # a comment\n# another", "Fixes #12 in C#"),
        ("`make` and *.py, 100% @home", "`make` and *.py, 100% @home"),
        ("!!python/object/apply:os.getcwd []", "!!python/object/apply:os.getcwd []"),
    ],
)
def test_a_description_reads_as_its_author_meant(written, text):
    file = f"---\nhint: [a] [b]\ndescription: {written}\nmore:\n  name: inner\nname: x\n---\nBody\n---\n"
    for saved in (file, "\ufeff" + file.replace("\n", "\r\n")):
        front = split_front_matter(saved)
        assert (front.text("description"), front.text("name"), front.body) == (text, "x", "Body\n---\n")


def test_lists_and_tables_keep_their_shape():
    front = split_front_matter("---\ntags:\n- a\n- no\nflow: [1, b]\nmore:\n  key: value\n---")
    assert [front.value(key) for key in ("tags", "flow", "more")] == [
        ["a", "no"],
        ["1", "b"],
        {"key": "value"},
    ]


def test_a_block_is_optional_but_must_be_closed_and_bounded():
    assert split_front_matter("# Title\n---\n").body == "# Title\n---\n"
    with pytest.raises(ValueError, match="no closing"):
        split_front_matter("---\nname: x\n")
    with pytest.raises(ValueError, match="longer than"):
        split_front_matter(f"---\nname: {'x' * 40_000}\n---\n")


@QUICK
@given(
    st.text(st.sampled_from("ab :#-'\"[]{}|>&*!\\\n\té"), max_size=60), st.sampled_from([None, '"', "|", ">"])
)
def test_what_yaml_writes_is_read_back(text, style):
    block = yaml.safe_dump(
        {"description": text, "name": "x"}, default_style=style, width=30, allow_unicode=True
    )
    front = split_front_matter(f"---\n{block}---\n")
    assert (front.text("description"), front.text("name")) == (" ".join(text.split()), "x")


@QUICK
@given(st.text(st.sampled_from("ab :#-.'\"[]{}|>&*!?\\U0\n\t\0"), max_size=60))
def test_any_block_gives_text_or_a_named_cause(block):
    front = None
    with suppress(ValueError):
        front = split_front_matter(f"---\na:{block}\n---\n")
    assert front is None or isinstance(front.text("a"), str)
