from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from clai_tui.providers.api.chat_stream import ChatDecoder
from clai_tui.providers.api.decoder import Written
from clai_tui.providers.api.sse import EventSplitter
from clai_tui.providers.api.think_tags import ThinkSplitter
from tests.support.streams import Heard

cuts = st.lists(st.integers(0, 120))


def pieces(whole, offsets):
    edges = [0, *sorted(offsets), None]
    return [piece for start, end in pairwise(edges) if (piece := whole[start:end])]


def split_thinking(chunks):
    heard = Heard()
    splitter = ThinkSplitter(heard.text, heard.thinking)
    for chunk in chunks:
        splitter.feed(chunk)
    splitter.finish()
    return "".join(heard.thoughts), "".join(heard.texts)


@given(st.lists(st.text("a:é\u2028\x85", min_size=1)), st.sampled_from(["\n", "\r\n"]), cuts)
def test_events_survive_any_split(texts, newline, offsets):
    stream = "".join(f": hi\nevent: x\ndata: {text}\ndata:more\n\n" for text in texts).replace("\n", newline)
    splitter = EventSplitter()
    events = [event for piece in pieces(stream.encode(), offsets) for event in splitter.feed(piece)]
    assert [event.decode().replace("\r", "") for event in events] == [f"{text}\nmore" for text in texts]


@given(st.lists(st.sampled_from(["<think>", "</think>", "<", "</", "a", " ", "\n"])).map("".join), cuts)
def test_thinking_is_split_alike_however_it_arrives(text, offsets):
    assert split_thinking(pieces(text, offsets)) == split_thinking([text])
    if not text.lstrip().startswith("<think>"):
        assert split_thinking([text]) == ("", text)


def test_a_think_block_may_be_split_at_every_offset():
    text = "<think>why</think>because"
    assert {split_thinking([text[:cut], text[cut:]]) for cut in range(len(text))} == {("why", "because")}


@given(st.lists(st.sampled_from(["a", "é", "\ud83d\ude00"])).map("".join), cuts)
def test_surrogate_pairs_are_joined_across_any_split(text, offsets):
    written = Written(ChatDecoder(Heard()))
    for piece in pieces(text, offsets):
        written.add(piece)
    assert written.finish() == text.replace("\ud83d\ude00", "😀")
