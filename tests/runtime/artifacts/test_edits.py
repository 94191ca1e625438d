import errno
import os
from pathlib import Path

import pytest

from clai_tui.config.paths import Paths
from clai_tui.protocol.artifacts import SaveFile
from clai_tui.protocol.errors import Conflict, NotFound, UsageError
from clai_tui.runtime.artifacts import edits, views


@pytest.fixture
def paths(tmp_path):
    (paths := Paths.under(tmp_path / "clai")).create()
    return paths


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "work"
    for name in (".clai", ".git/hooks", "nested/inner", "../outside"):
        (folder / name).mkdir(parents=True)
    (folder / "../outside/file").write_text("private")
    (folder / "door").symlink_to("../outside")
    (folder / "inbox").symlink_to(".git/hooks")
    (folder / "run.sh").write_text("old")
    return folder


@pytest.mark.parametrize(
    "path",
    ["", ".", "..", "../x", "/x", ".clai", ".clai/x", "a/.CLAI/x", "door/file", "inbox/x", "a\0", "a" * 300],
)
def test_nothing_is_written_or_removed_outside_in_the_settings_or_through_a_link(paths, folder, path):
    before = sorted(folder.parent.rglob("*"))
    with pytest.raises(UsageError):
        edits.save(paths, folder, SaveFile("work", path, b"x"))
    with pytest.raises(UsageError):
        edits.remove(paths, folder, "work", path, [])
    assert sorted(folder.parent.rglob("*")) == before


def test_only_the_version_that_was_read_is_replaced(paths, folder):
    (folder / "run.sh").chmod(0o750)
    version = views.read(folder, "run.sh", 0).version
    with pytest.raises(Conflict, match="exists already"):
        edits.save(paths, folder, SaveFile("work", "run.sh", b"import"))
    edits.save(paths, folder, SaveFile("work", "run.sh", b"mine", replaces=version))
    with pytest.raises(Conflict, match="changed meanwhile"):
        edits.save(paths, folder, SaveFile("work", "run.sh", b"stale", replaces=version))
    assert ((folder / "run.sh").read_text(), (folder / "run.sh").stat().st_mode & 0o777) == ("mine", 0o750)
    with pytest.raises(NotFound):
        edits.add_part(paths, "../clai.db", b"x")


@pytest.mark.parametrize("same_disk", [True, False])
def test_what_is_removed_is_kept_and_of_a_link_only_the_link_goes(paths, folder, monkeypatch, same_disk):
    def across_disks(*arguments, **options):
        raise OSError(errno.EXDEV, "Invalid cross-device link")

    if not same_disk:
        monkeypatch.setattr(os, "rename", across_disks)
    kept = []
    for text in ("first", "second"):
        (folder / "run.sh").write_text(text)
        kept.append(Path(edits.remove(paths, folder, "work", "run.sh", []).kept_as))
    assert [file.read_text() for file in kept] == ["first", "second"] and not (folder / "run.sh").exists()
    assert Path(edits.remove(paths, folder, "work", "door", []).kept_as).is_symlink()
    (folder / "site/deep").mkdir(parents=True)
    (folder / "site/deep/page").write_text("page")
    (folder / "site/door").symlink_to("../../outside")
    site = Path(edits.remove(paths, folder, "work", "site", []).kept_as)
    assert (site / "deep/page").read_text() == "page" and (site / "door").is_symlink()
    assert not (folder / "site").exists()
    assert (folder / "../outside/file").read_text() == "private"
    with pytest.raises(UsageError, match="in use"):
        edits.remove(paths, folder, "work", "nested", [folder / "nested/inner"])
