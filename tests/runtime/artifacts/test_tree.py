import os

import msgspec
import pytest

from clai_tui.protocol.errors import NotFound, UsageError
from clai_tui.runtime.artifacts import tree
from clai_tui.runtime.artifacts.views import PREVIEW_BYTES
from clai_tui.runtime.artifacts.views import preview as preview_file


def list_files(folder, path):
    return tree.browse(folder, path).entries


def paths(rows):
    return [entry.path for entry in rows.entries]


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "work"
    for name in ("reports", ".clai", ".git", "node_modules", "../work-private"):
        (folder / name).mkdir(parents=True)
    (folder / "reports/today.md").write_text("# Fine")
    (folder / "../work-private/today.md").write_text("private")
    (folder / "latest.md").symlink_to("reports/today.md")
    (folder / "leak.md").symlink_to("../work-private/today.md")
    (folder / "door").symlink_to(tmp_path / "work-private")
    (folder / "loop").symlink_to("loop")
    (folder / ".clai/workspace.toml").write_text("")
    (folder / "settings").symlink_to(".clai")
    os.mkfifo(folder / "pipe")
    return folder


def test_a_listing_shows_artifacts_only_with_folders_first(folder):
    assert [(e.path, e.is_folder, e.size) for e in list_files(folder, "")] == [
        ("reports", True, 0),
        ("latest.md", False, 6),
    ]
    assert [entry.path for entry in list_files(folder, "reports")] == ["reports/today.md"]
    assert preview_file(folder, "latest.md").text == "# Fine"


@pytest.mark.parametrize("read", [list_files, preview_file])
@pytest.mark.parametrize(
    "path",
    [
        *("leak.md", "door", "door/today.md", "..", "../work-private/today.md", "/", "loop", "pipe", "a\0"),
        *(".clai", ".clai/workspace.toml", "reports/../.clai", "settings/workspace.toml"),
    ],
)
def test_nothing_outside_is_read_and_nothing_blocks(folder, read, path):
    with pytest.raises(UsageError):
        read(folder, path)


def test_a_folder_swapped_for_a_link_after_the_check_leads_nowhere(folder, monkeypatch):
    real_open = os.open

    def swap_then_open(path, *arguments, **options):
        if path == "reports":
            (folder / "reports").rename(folder / "was")
            (folder / "door").rename(folder / "reports")
        return real_open(path, *arguments, **options)

    monkeypatch.setattr(os, "open", swap_then_open)
    with pytest.raises(UsageError, match="cannot open"):
        preview_file(folder, "reports/today.md")


def test_a_missing_file_is_not_found(folder):
    with pytest.raises(NotFound):
        preview_file(folder, "reports/tomorrow.md")


def test_a_huge_file_is_cut_between_characters(folder):
    (folder / "big").write_text("x" + "é" * PREVIEW_BYTES, encoding="utf-8")
    os.truncate(folder / "big", 10**10)
    preview = preview_file(folder, "big")
    assert (preview.size, preview.truncated) == (10**10, True)
    assert preview.text == "x" + "é" * (PREVIEW_BYTES // 2 - 1)


def test_a_binary_file_has_no_text(folder):
    (folder / "image.png").write_bytes(b"\x89PNG\r\n\x1a\n\0\0")
    assert preview_file(folder, "image.png").text is None


def test_odd_names_and_dates_do_not_break_the_listing(folder):
    (folder / "reports" / os.fsdecode(b"\xff")).touch()
    os.utime(folder / "reports/today.md", (0, 2**40))
    assert b"today.md" in msgspec.json.encode(list_files(folder, "reports"))


def test_a_large_folder_is_whole_in_order_paged_and_never_stale(folder):
    names = [f"reports/{n:04}" for n in range(5100)]
    for name in reversed(names):
        (folder / name).touch()
    os.utime(folder / "reports", (0, 0))
    everything = ["reports", *names, "reports/today.md", "latest.md"]
    assert paths(tree.browse(folder, "", ["reports", "gone", "door"])) == everything
    page = tree.browse(folder, "", ["reports"], 5099, 10)
    assert (paths(page), page.total) == (everything[5099:], len(everything))
    near = tree.browse(folder, "", ["reports"], limit=3, around="reports/3000")
    assert (near.offset, paths(near)) == (3000, names[2999:3002])
    (folder / "reports/0000").unlink()
    assert tree.browse(folder, "reports/").total == 5100


def test_a_search_goes_by_words_or_a_pattern_and_says_when_it_stopped(folder):
    for name in ("reports/Cafe\u0301.csv", "reports/b.csv", "node_modules/c.csv", ".clai/d.csv"):
        (folder / name).touch()
    (folder / "reports/again").symlink_to("..")
    assert paths(tree.find(folder, "CAFÉ rep", "", 9)) == ["reports/Cafe\u0301.csv"]
    assert paths(tree.find(folder, "today", "", 9)) == ["reports/today.md"]
    both, first = tree.find(folder, "*.csv", "", 2), tree.find(folder, "*.csv", "", 1)
    assert (both.total, both.complete, paths(first), first.complete) == (2, True, ["reports/b.csv"], False)
