import json
import os
import struct
import zlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from clai_tui.config.paths import Paths
from clai_tui.protocol.artifacts import ViewFile
from clai_tui.runtime.artifacts import views
from tests.support.own_programs import working_sandbox


@pytest.fixture
def sandbox(tmp_path):
    return working_sandbox(Paths.under(tmp_path / "clai"))


@pytest.fixture
def view(tmp_path, sandbox):
    def view(name, data=None, **options):
        if data is not None:
            (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
        return views.view(sandbox, tmp_path, ViewFile("work", name, **options))

    return view


def test_nothing_is_decoded_without_a_sandbox(view, sandbox):
    sandbox.problem = "bubblewrap is not installed"
    shown = view("a.html", "<b>hi</b>")
    assert (shown.kind, shown.text) == ("text", "<b>hi</b>") and "clai doctor" in shown.note


def test_json_is_indented_with_every_digit_and_key_kept(view):
    shown = view("a.json", '\ufeff{"n":1.10,"n":123456789012345678901234567890}\r\n')
    assert (shown.kind, shown.text) == ("json", '{\n  "n": 1.10,\n  "n": 123456789012345678901234567890\n}')
    assert view("a.json", source=True).text.startswith('{"n":1.10')
    escaped = view("b.json", json.dumps("é👩 \\u00e9 \x1b\u202e"))
    assert escaped.text == r'"é👩 \\u00e9 \u001b\u202e"'


@pytest.mark.parametrize(("text", "cause"), [('{"a": }', "malformed"), ("[" * 100_000, "deeply nested")])
def test_json_that_cannot_be_indented_is_shown_as_it_is_with_the_cause(view, text, cause):
    shown = view("a.json", text)
    assert (shown.kind, shown.text) == ("text", text) and cause in shown.note


def test_html_becomes_readable_text(view):
    shown = view("a.html", "<title>Café</title><script>hidden()</script><p>Up <b>4%</b>")
    assert shown.text == "# Café\n\nUp **4%**"


def test_an_image_is_scaled_and_a_bomb_is_refused_unopened(view, tmp_path):
    Image.new("RGB", (400, 200), "red").save(tmp_path / "a.png")
    shown = view("a.png", width=40, height=40)
    assert (shown.picture.width, shown.picture.height, shown.note) == (40, 20, "PNG, 400 x 200")
    assert shown.picture.rgba == b"\xff\0\0\xff" * 800
    data = (tmp_path / "a.png").read_bytes()
    header = b"IHDR" + struct.pack(">II", 90_000, 90_000) + data[24:29]
    bomb = view("b.png", data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])
    assert bomb.kind == "binary" and "90,000 x 90,000 is over" in bomb.note and ".PNG" in bomb.text


def test_other_encodings_are_named(view):
    assert "UTF-16" in view("a.csv", "a,b".encode("utf-16")).note
    assert "not UTF-8" in view("a.csv", "café".encode("latin-1")).note


def test_the_last_page_of_a_huge_table_is_read_directly_and_has_the_header(view, tmp_path):
    with (tmp_path / "a.csv").open("wb") as file:
        file.write(b"id,name\r\n" + b"1,a\r\n" * 4000)
        file.seek(10**10 + 50_000, os.SEEK_SET)
        file.write(b"\n9,last\n")
    shown = view("a.csv", page=2**40)
    assert (shown.header, shown.page + 1) == ("id,name", shown.pages) and shown.text.endswith("9,last\n")
    assert len(json.dumps(shown.text)) < 10 * views.PAGE_BYTES


@settings(max_examples=60)
@given(text=st.text("a\né𝄞", max_size=90))
def test_the_pages_add_up_to_the_file(tmp_path_factory, text):
    (tmp_path_factory.getbasetemp() / "paged").write_text(text, encoding="utf-8")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(views, "PAGE_BYTES", 16)
        patch.setattr(views, "_LONGEST_WHOLE_LINE", 6)

        def page(number):
            return views.view(None, tmp_path_factory.getbasetemp(), ViewFile("work", "paged", number))

        pages = [page(number).text for number in range(page(0).pages)]
    assert "".join(pages) == text and (all(pages) or not text)
