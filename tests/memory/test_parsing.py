from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clai_tui.memory.dates import period_in
from clai_tui.memory.passages import OVERLAP, PASSAGE, parse, windows
from clai_tui.memory.ranking import EXCERPT, excerpt

WEDNESDAY = date(2025, 6, 11)
quick = settings(max_examples=100, derandomize=True, deadline=None)
pieces = [
    "---\n",
    "date: ",
    "0001-01-01",
    "2024-02-30",
    "31 May",
    " 2023",
    "last ",
    "999 years ago",
    "。",
    "\n",
    " ",
]
texts = st.lists(st.sampled_from([*pieces, "word. " * 40, "x" * 500]) | st.text(max_size=5)).map("".join)


@pytest.mark.parametrize(
    ("phrase", "first", "last"),
    [
        ("yesterday", "2025-06-10", "2025-06-10"),
        ("the day before yesterday", "2025-06-09", "2025-06-09"),
        ("昨天", "2025-06-10", "2025-06-10"),
        ("this morning", "2025-06-11", "2025-06-11"),
        ("3 days ago", "2025-06-08", "2025-06-08"),
        ("last week", "2025-06-02", "2025-06-08"),
        ("last month", "2025-05-01", "2025-05-31"),
        ("in the last two weeks", "2025-05-28", "2025-06-11"),
        ("last 3 days", "2025-06-08", "2025-06-11"),
        ("on Friday", "2025-06-06", "2025-06-06"),
        ("in December", "2024-12-01", "2024-12-31"),
        ("on October 13, 2023", "2023-10-13", "2023-10-13"),
        ("on the 1st of May", "2025-05-01", "2025-05-01"),
        ("February 2024", "2024-02-01", "2024-02-29"),
        ("2024-02-03", "2024-02-03", "2024-02-03"),
        ("in 2022", "2022-01-01", "2022-12-31"),
    ],
)
def test_periods_are_understood(phrase, first, last):
    period, rest = period_in(f"deploys {phrase}?", WEDNESDAY)
    assert (str(period.first), str(period.last)) == (first, last)
    assert rest.startswith("deploys")


@pytest.mark.parametrize("query", ["may I deploy", "port 2023", "the last commit", "2024-13-45"])
def test_other_words_and_numbers_are_no_period(query):
    assert period_in(query, WEDNESDAY) == (None, query)


@quick
@given(texts)
def test_passages_are_bounded_and_leave_nothing_out(text):
    spans = list(windows(text))
    covered = {at for start, end in spans for at in range(start, end)}
    assert all(at in covered or character.isspace() for at, character in enumerate(text))
    assert all(end - start <= 2 * PASSAGE + OVERLAP for start, end in spans)


@quick
@given(texts)
def test_any_text_is_a_note_and_a_question(text):
    note = parse("memory/note.md", text, 0)
    assert all(len(excerpt(note.body, passage.start)) <= EXCERPT for passage in note.passages)
    period, _ = period_in(text, WEDNESDAY)
    assert not period or period.closeness(period.first) == 1
