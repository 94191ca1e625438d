import os
import re

from hypothesis import given
from hypothesis import strategies as st

from clai_tui.config.masking import Masker
from clai_tui.sandbox.access import Access, Level, Rule
from clai_tui.tools import files_search
from clai_tui.tools.files_view import FileView


def view_of(folder):
    rules = {str(folder): Rule(Level.WRITE)}
    nothing = {"guards": {}, "links": {}, "fixed_links": frozenset(), "absent": frozenset(), "notices": ()}
    return FileView(Access(folder=str(folder), home="/none", tmp="/tmp", rules=rules, **nothing), Masker())


def test_pages_join_up_to_the_file(agent):
    text = "".join(f"zeile {n} äöü\n" for n in range(3000))
    agent.call("write_file", path="deep/er/log", content=text)
    pages, offset = [], 0
    while more := re.search(
        r"\n\[.* offset=(\d+)\]$", page := agent.call("read_file", path="deep/er/log", offset=offset).text
    ):
        pages.append(page[: more.start()])
        offset = int(more[1])
    assert len(pages) == 2 and "".join([*pages, page]) == text
    assert agent.call("read_file", path="deep/er/log", line=3000).text == "zeile 2999 äöü\n"


def test_an_edit_must_be_unambiguous_and_keeps_the_rest_of_the_bytes(agent):
    (file := agent.folder / "conf").write_bytes(b"a = 1\r\nb = 1\r\n# caf\xe9\r\n")
    assert "2 times" in agent.call("edit_file", path="conf", old="1", new="2").text
    assert "not in" in agent.call("edit_file", path="conf", old="c =", new="").text
    assert not agent.call("edit_file", path="conf", old="1\nb = 1", new="2\nb = 3").is_error
    assert file.read_bytes() == b"a = 2\r\nb = 3\r\n# caf\xe9\r\n"
    agent.call("write_file", path="conf", content="x")
    assert file.read_bytes() == b"x"


def test_odd_files_get_an_answer_and_hang_nothing(agent, model):
    os.mkfifo(agent.folder / "pipe")
    (agent.folder / "loop").symlink_to("loop")
    (agent.folder / "blob").write_bytes(b"\0\1")
    (agent.folder / os.fsdecode(b"caf\xe9")).write_text("needle")
    causes = {
        "pipe": "not a regular",
        "loop": "symbolic links",
        "blob": "binary",
        ".": "folder",
        "no": "No such",
    }
    for path, cause in (causes | {"a\0b": "null"}).items():
        assert cause in agent.call("read_file", path=path).text
    assert agent.call("grep", pattern="needle").text == "caf?:1:needle"
    assert "Bad pattern" in agent.call("grep", pattern="(").text
    (agent.folder / "shot").write_bytes(b"\x89PNG\r\n\x1a\n\0\0")
    assert agent.call("read_file", path="shot").images[0].media_type == "image/png"
    assert "data:image/png" in str(model.prompts[-1].body)


def test_glob_and_grep_search_grants_and_skip_what_is_hidden(agent, tmp_path):
    (logs := tmp_path / "logs" / "old").mkdir(parents=True)
    (logs / "a.log").write_text("ok\nERROR one\n")
    (logs.parent / "b.log").write_text("error two")
    (logs.parent / "c.txt").write_text("error three")
    agent.settings(f'read = ["{logs.parent}"]')
    assert agent.call("glob", pattern=f"{logs.parent}/**/*.log").text == f"{logs.parent}/b.log\n{logs}/a.log"
    assert agent.call("glob", pattern="*.{txt,md}", path=str(logs.parent)).text == f"{logs.parent}/c.txt"
    found = agent.call("grep", pattern="error", path=str(logs.parent), glob="*.log", ignore_case=True)
    assert found.text == f"{logs.parent}/b.log:1:error two\n{logs}/a.log:2:ERROR one"
    assert "more than 1 results" in agent.call("grep", pattern="error", path=str(logs.parent), limit=1).text
    assert agent.call("glob", pattern="**/*").text == "memory/\nmemory/.gitignore\nmemory/runs/"
    assert agent.call("grep", pattern="shell").text == "No matches."


def test_a_pattern_that_would_never_finish_is_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr(files_search, "SEARCH_SECONDS", 0.2)
    (tmp_path / "f").write_text("a" * 100 + "!")
    output = files_search.Grep(None).work(files_search.Grepping(r"(a|aa)+\1$"), view_of(tmp_path))
    assert output.is_error and "stopped" in output.text


@given(st.text("ab\n", max_size=30), st.sampled_from(["a", "^b", "a$", "^$", "b*", "ab", r"a\s+b", r"\s"]))
def test_grep_finds_the_lines_that_a_line_by_line_search_finds(tmp_path_factory, text, pattern):
    (folder := tmp_path_factory.getbasetemp() / "grep").mkdir(exist_ok=True)
    (folder / "f").write_text(text)
    expected = [f"f:{n}:{line}" for n, line in enumerate(text.splitlines(), 1) if re.search(pattern, line)]
    output = files_search.Grep(None).work(files_search.Grepping(pattern), view_of(folder))
    assert output.text == ("\n".join(expected) or "No matches.")


def test_an_edit_cannot_blow_a_file_up(agent):
    (file := agent.folder / "f").write_text("a" * 100_000 + "\nsecond")
    assert "over 20 MB" in agent.call("edit_file", path="f", old="a", new="b" * 1000, all=True).text
    assert agent.call("read_file", path="f", line=2).text == "second" and file.stat().st_size == 100_007


def test_a_pattern_that_would_fill_the_memory_is_refused(agent):
    (agent.folder / "log").write_text("from 10.0.0.1 at 2030-01-02")
    for pattern in ("a{999999}", "(a{999}){999}", "(" * 18 + "a" + "b)+" * 18, "(?x)(a{9 99}) {999}"):
        assert "repeats too much" in agent.call("grep", pattern=pattern).text
    assert "log:1:" in agent.call("grep", pattern=r"(\d{1,3}\.){3}\d+ (\w+ )+\d{4}(-\d{2}){2}").text
