"""The archive's limits, the ignore rules and the patches."""

import os
import shutil
import subprocess
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clai_tui.runtime.undo import limits, sweep
from clai_tui.runtime.undo.archive import Archive, Span
from clai_tui.runtime.undo.look import Look
from clai_tui.runtime.undo.patches import hunks, split_lines
from clai_tui.runtime.undo.record import Subject, record_of
from tests.support.undo import fill


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "work").mkdir()
    return tmp_path.resolve() / "work"


@pytest.fixture
def archive(tmp_path):
    with Archive.open(tmp_path / "undo/a.db") as opened:
        yield opened


@pytest.fixture
def run(archive, folder):
    def record(name, files):
        look = Look(archive, str(folder), (), lambda: None)
        look.baseline()
        files() if callable(files) else fill(folder, files)
        look.close(Span([name]), ())
        archive.commit()
        return record_of(Subject(name, "work", [name]), archive)

    return record


def test_ignore_rules_agree_with_git(run, folder):
    rules = "\ufeff*.log\r\n!keep.log\r\n/top\r\nout/\r\ndocs/**\r\n!docs/index\r\n"
    rules += "[bad\r\n!\r\nx\\\r\n\\#hash\r\n"
    fill(folder, {".gitignore": rules, "sub/.gitignore": "!*.log\nlocal\n"})
    names = "a.log keep.log top sub/top sub/b.log sub/local local out/x sub/out docs/a docs/index #hash"
    record = run("r", dict.fromkeys(names.split(), ""))
    git = ["git", "-C", folder]
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder)}
    subprocess.run([*git, "init", "-q"], env=environment, check=True)
    listed = subprocess.check_output([*git, "ls-files", "-o", "--exclude-standard"], env=environment).split()
    covered = [change.path for change in record.changes if not change.after.is_folder]
    assert covered == [path for path in listed if not path.endswith(b".gitignore")]


def test_a_new_ignore_rule_counts_from_the_next_run(run, folder):
    fill(folder, {"a": "1", "b": "1", ".gitignore": "b\n"})
    first = run("first", {".gitignore": "a\n", "a": "2", "b": "2"})
    assert [change.path for change in first.changes] == [b".gitignore", b"a"]
    second = run("second", {"a": "3", "b": "3"})
    assert [change.path for change in second.changes] == [b"b"]


def test_old_history_and_its_contents_go_at_the_limit(run, archive, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MOST_HISTORY", 500_000)
    for number in range(20):
        last = run(f"r{number}", {"file": os.urandom(100_000)})
    assert (tmp_path / "undo/a.db").stat().st_size < 500_000
    assert len(archive.contents(last.changes[0].before.digest)) == 100_000
    oldest = record_of(Subject("r0", "work", ["r0"], began=0), archive)
    assert not oldest.changes and "no longer kept" in oldest.warnings[0]


def test_without_room_the_small_files_are_covered(run, folder, monkeypatch):
    monkeypatch.setattr(limits, "MOST_COVERED", 1000)
    record = run("r", {"large": "x" * 950, "small": "x" * 100})
    assert [c.path for c in record.changes] == [b"small"] and [c.path for c in record.skipped] == [b"large"]


def test_a_nearly_full_disk_is_not_filled_and_deletions_are_still_recorded(run, folder, monkeypatch):
    run("first", {"old": "old"})
    full = shutil.disk_usage(folder)._replace(free=1000)
    with monkeypatch.context() as patched:
        patched.setattr(shutil, "disk_usage", lambda _: full)
        record = run("second", lambda: ((folder / "old").unlink(), fill(folder, {"new": "new"})))
    assert [c.path for c in record.changes] == [b"old"] and "nearly full" in record.skipped[0].skipped
    assert run("third", {"new": "newer"}).changes[0].before.digest


@pytest.mark.skipif(os.geteuid() == 0, reason="root reads everything")
def test_files_in_an_unreadable_folder_are_neither_deleted_nor_new(run, folder):
    fill(folder, {"closed/file": "1"})
    assert not run("closing", lambda: (folder / "closed").chmod(0)).changes
    assert not run("opening", lambda: (folder / "closed").chmod(0o755)).changes


def test_unowned_unused_and_surplus_archives_go(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MOST_IN_ALL", 25)
    for name, days in {"new": 0, "unowned": 0, "older": 1, "surplus": 2, "unused": 31}.items():
        fill(tmp_path, {f"{name}.db": "x" * (1 if name == "unused" else 10)})
        os.utime(tmp_path / f"{name}.db", (0, time.time() - days * 86_400))
    going = sweep.surplus(tmp_path, {"new", "older", "surplus", "unused"})
    assert {file.stem for file in going} == {"unowned", "surplus", "unused"}


def applied(old, patch):
    lines, result, at, previous = split_lines(old), [], 0, ""
    for line in patch:
        if line.startswith("@@"):
            start, _, length = line.split()[1][1:].partition(",")
            first = int(start) - (length != "0")
            result += lines[at:first]
            at = first
        elif line[0] == "+":
            result.append(line[1:] + "\n")
        elif line[0] in " -":
            assert lines[at].removesuffix("\n") == line[1:]
            result += [lines[at]] * (line[0] == " ")
            at += 1
        elif previous == "+":
            result[-1] = result[-1][:-1]
        previous = line[0]
    return "".join(result + lines[at:])


texts = st.text("ab\n\n\n", max_size=30)


@settings(max_examples=200)
@given(texts, texts, texts, texts, st.sampled_from([0, float("inf")]))
def test_a_patch_turns_the_old_text_into_the_new_even_in_a_hurry(head, old, new, tail, deadline):
    old, new = head + old + tail, head + new + tail
    assert applied(old, hunks(split_lines(old), split_lines(new), deadline)) == new


def test_one_line_changed_in_a_huge_repetitive_file_is_one_small_hunk():
    old = [f"{number % 150}\n" for number in range(300_000)]
    new = [*old[:150_000], "new\n", *old[150_001:]]
    assert len(list(hunks(old, new, float("inf")))) == 9
