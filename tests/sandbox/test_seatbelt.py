"""The generated profile, read the way Seatbelt reads it: the last matching rule wins."""

import re

import pytest

from clai_tui.config.agents import Agent
from clai_tui.config.models.agent import AgentSettings
from clai_tui.sandbox import seatbelt
from clai_tui.sandbox.pathwalk import is_within
from clai_tui.sandbox.policy import Policy


@pytest.fixture
def profile(home, monkeypatch):
    monkeypatch.setenv("HOME", str(home.user_home))

    def make(host_network=False, **settings):
        agent = Agent("main", "work", home.workspace(), AgentSettings(**settings))
        line = seatbelt.command_line(Policy(home.paths, has_mounts=False).access(agent, []), host_network)
        return line[-1], dict(word.split("=", 1) for word in line[2:-2:2])

    return make


def allows(profile, operation, path):
    text, parameters = profile
    verdict = "deny"
    for action, kind, place in re.findall(rf"^\((\w+) {re.escape(operation)} \((\w+) (.*)\)\)$", text, re.M):
        if kind == "regex":
            matches = re.search(place[2:-1], str(path))
        else:
            named = parameters.get(name := place.split('"')[1], name)
            matches = is_within(str(path), named) if kind == "subpath" else str(path) == named
        verdict = action if matches else verdict
    return verdict == "allow"


def test_the_profile_gives_what_bubblewrap_gives(profile, home):
    made, work, user = profile(write=("~",)), home.workspace(), home.user_home
    writable = [work / "report.md", work / ".git" / "index", user / "notes"]
    readable = ["/usr/bin/env", work / ".git" / "hooks" / "pre-commit", work / "new" / ".git" / "config"]
    hidden = [work / ".clai" / "workspace.toml", home.paths.database, user / ".ssh" / "id", user / ".zshrc"]
    everything = [*writable, *readable, *hidden]
    assert [path for path in everything if allows(made, "file-write*", path)] == writable
    assert [path for path in everything if allows(made, "file-read*", path)] == writable + readable


def test_paths_stay_out_of_the_profiles_text(profile, tmp_path):
    (odd := tmp_path / '")) (allow default) ((').mkdir()
    text, parameters = profile(read=(str(odd),))
    assert "allow default" not in text and str(odd) in parameters.values()
    assert text.startswith("(version 1)\n(deny default)") and text.count("(") == text.count(")")


def test_only_the_host_network_opens_any(profile):
    assert "network" not in profile()[0]
    assert "(allow network-outbound (remote ip)" in profile(host_network=True)[0]
