import json
import os
import sys
from importlib.metadata import Distribution

import pytest

from clai_tui.client.upgrade.installers import plan
from clai_tui.client.upgrade.sources import named_offer, recorded_offer
from clai_tui.protocol.errors import ClaiError, UsageError


def installed(folder, installer="pip", **record):
    (info := folder / "clai_tui-0.1.0.dist-info").mkdir(exist_ok=True)
    (info / "INSTALLER").write_text(f"{installer}\n")
    if record:
        (info / "direct_url.json").write_text(json.dumps(record))
    return Distribution.at(info)


def test_the_newest_release_beside_the_installed_one_is_offered(tmp_path):
    (folder := tmp_path / "my downloads").mkdir()
    names = ["clai_tui-0.9.0-py3-none-any.whl", "clai_tui-0.10.0.tar.gz", "clai_tui-0.10.0-py3-none-any.whl"]
    for name in (*names, "clai-7.0.tar.gz", "clai_tui-extra-8.0.tar.gz", "clai_tui-9.0.tar.gz.part"):
        (folder / name).touch()
    if os.geteuid() == 0:
        (strangers := folder / "clai_tui-99.0.tar.gz").touch()
        os.chown(strangers, 54321, 54321)
    offer = recorded_offer(installed(tmp_path, url=(folder / names[0]).as_uri(), archive_info={}))
    assert offer.url == (folder / names[2]).as_uri()


@pytest.mark.parametrize(
    ("record", "words"),
    [
        ({}, "no record"),
        ({"url": "https://example.com/clai_tui-0.1.0.tar.gz", "archive_info": {}}, "cannot look"),
        ({"url": "file:///src/clai", "dir_info": {"editable": True}}, "git pull"),
        ({"url": "file:///nowhere/clai_tui-0.1.0.tar.gz", "archive_info": {}}, "no release"),
        ({"url": "file:///nowhere", "vcs_info": {"vcs": "git"}}, "Cannot read a clai"),
    ],
)
def test_a_source_that_cannot_be_checked_is_explained(tmp_path, record, words):
    with pytest.raises(ClaiError, match=words):
        recorded_offer(installed(tmp_path, **record))


@pytest.mark.parametrize("source", ["clai", "clai-tui", "clai-tui==9", "clai_tui-9.0.tar.gz"])
def test_a_name_is_never_a_source(source, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UsageError, match="not a release"):
        named_offer(source)


def test_the_installer_is_the_one_that_left_its_records(tmp_path, monkeypatch):
    (prefix := tmp_path / "venvs/clai-tui").mkdir(parents=True)
    monkeypatch.setattr(sys, "prefix", str(prefix))
    monkeypatch.setenv("PATH", str(tmp_path))

    def planned(installer):
        return plan(installed(prefix, installer), "file:///a.whl", tmp_path)

    assert planned("pip").command[-4:] == ["pip", "install", "--upgrade", "clai-tui @ file:///a.whl"]
    with pytest.raises(UsageError, match="installed by conda"):
        planned("conda")
    with pytest.raises(UsageError, match="uv, which is not on PATH"):
        planned("uv")
    (tmp_path / "pipx").touch(0o755)
    (prefix / "pipx_metadata.json").write_text('{"main_package": {"suffix": "-next"}}')
    command, environment = planned("pip")
    assert (command[1:4], environment) == (
        ["install", "--force", "--suffix=-next"],
        {"PIPX_HOME": str(tmp_path)},
    )
