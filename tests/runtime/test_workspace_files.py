import os

import msgspec
import pytest

from clai_tui.protocol.errors import NotFound, UsageError
from clai_tui.runtime.workspace_files import PREVIEW_BYTES, list_files, preview_file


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
    "path", ["leak.md", "door", "door/today.md", "..", "../work-private/today.md", "/", "loop", "pipe", "a\0"]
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
