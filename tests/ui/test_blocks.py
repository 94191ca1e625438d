from hypothesis import given
from hypothesis import strategies as st

from clai_tui.ui.chat.blocks import MOST_CHARACTERS, MOST_LINES, Blocks, split

PIECES = [
    "word ",
    "\n",
    "\n\n",
    "```",
    "```py\n",
    "- item\n",
    "  ",
    "|a|b|\n|-|-|\n",
    "x" * 900,
    "row\n" * 20,
]


@given(st.lists(st.sampled_from(PIECES), max_size=40), st.integers(1, 700))
def test_blocks_lose_nothing_stay_small_and_do_not_depend_on_how_the_text_arrives(pieces, step):
    text, streamed = "".join(pieces), Blocks()
    for start in range(0, len(text), step):
        streamed.feed(text[start : start + step])
    blocks = split(text)
    assert [*streamed.finished, streamed.growing] == blocks
    assert "".join(block.source for block in blocks) == text
    assert all(len(b.source) <= 3 * MOST_CHARACTERS and b.source.count("\n") <= MOST_LINES for b in blocks)


def test_a_blank_line_in_code_or_in_a_list_does_not_end_the_block():
    text = "```\na\n\nb\n```\n\n1. a\n\n1. b\n\n   more\n\nend\n"
    assert [block.source for block in split(text)] == [
        "```\na\n\nb\n```\n\n",
        "1. a\n\n1. b\n\n   more\n\n",
        "end\n",
    ]


def test_long_code_and_tables_are_opened_again_in_each_block():
    assert [block.lead for block in split("```py\n" + "x\n" * 70 + "```\n\nend\n")] == [
        "",
        "```py\n",
        "```py\n",
        "",
    ]
    assert [block.lead for block in split("|a|b|\n|-|-|\n" + "|1|2|\n" * 40)] == ["", "|a|b|\n|-|-|\n"]
