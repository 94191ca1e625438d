import os
import re

import pytest

from clai_tui.client import launch
from clai_tui.client.connection import Client
from clai_tui.demo.fleet import demo_fleet
from clai_tui.protocol import commands
from tests.support.home import until


@pytest.fixture
def empty_environment(home, monkeypatch):
    for name in list(os.environ):
        monkeypatch.delenv(name)
    for name, value in home.env.items():
        monkeypatch.setenv(name, value)


@pytest.mark.usefixtures("empty_environment")
def test_the_demo_shows_each_outcome_with_real_figures_and_leaves_nothing(home):
    with demo_fleet(print, seconds_per_word=0) as paths:
        call = Client(paths).call
        until(lambda: len(call(commands.ListRequests())) == 2)
        request, question = sorted(call(commands.ListRequests()), key=lambda each: each.workspace)
        call(commands.Decide(question.id, "answer", "test", text="2.5.0"))
        runs = {run.workspace: run for run in call(commands.ListRuns())}
        ended = {name: call(commands.WaitRun(run.id)) for name, run in runs.items() if name != "disk"}
        outcomes = {name: run.outcome for name, run in ended.items()}
        assert outcomes == {
            "api": "alert",
            "backups": "quiet",
            "billing": "failed",
            "docs": "ok",
            "mail": "blocked",
            "release": "ok",
        }
        assert "http:" not in (paths.workspaces / "docs/guide.md").read_text()
        assert (paths.workspaces / "release/notes.md").read_text().startswith("# 2.5.0\n")

        log = (paths.config.parent / "logs/access.log").read_text()
        errors, requests = len(re.findall(r'" 5\d\d ', log)), log.count("\n")
        report = (paths.workspaces / "api/report.md").read_text()
        assert f"{errors} of {requests} requests failed" in report
        assert f"Confirmed: I count {errors}" in report

        assert request.summary == "rm -rf old-builds"
        call(commands.Decide(request.id, "approve", "test"))
        assert "Freed" in call(commands.WaitRun(runs["disk"].id)).summary
        assert not (paths.workspaces / "disk/old-builds").exists()
        assert "scripted" in call(commands.WaitRun(call(commands.StartRun("Hello?", "api")).id)).output
    assert launch.greet(paths) is None
    assert not paths.config.parent.exists()
    assert not home.paths.database.exists()
