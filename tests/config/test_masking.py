from itertools import pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from clai_tui.config.masking import MASK, Masker, StreamMasker

SECRETS = st.lists(st.text("AB.", min_size=4, max_size=7), min_size=1, max_size=3)


@st.composite
def secrets_and_text(draw):
    secrets = draw(SECRETS)
    pieces = st.sampled_from(secrets) | st.text("AB. ", max_size=4)
    return secrets, "".join(draw(st.lists(pieces, max_size=6)))


@given(secrets_and_text())
def test_no_secret_survives_and_other_text_is_untouched(case):
    secrets, text = case
    masked = Masker(secrets).mask(text)
    assert not any(secret in masked for secret in secrets)
    assert (masked == text) == (not any(secret in text for secret in secrets))


@settings(max_examples=400)
@given(secrets_and_text(), st.sets(st.integers(0, 40)))
def test_a_stream_is_masked_like_the_whole_text_however_it_is_cut(case, cuts):
    secrets, text = case
    stream = StreamMasker(Masker(secrets))
    pieces = [stream.feed(text[start:end]) for start, end in pairwise([0, *sorted(cuts), len(text) + 40])]
    assert "".join(pieces) + stream.finish() == Masker(secrets).mask(text)


def test_a_secret_that_starts_with_another_is_masked_whole():
    assert Masker(["abcd", "abcd-efgh"]).mask("abcd-efgh abcd") == f"{MASK} {MASK}"


def test_text_that_cannot_become_a_secret_is_not_held_back():
    stream = StreamMasker(Masker(["hunter2"]))
    assert stream.feed("plain hun") == "plain "
    assert stream.feed("gry") == "hungry"
