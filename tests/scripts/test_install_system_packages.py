import subprocess
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "scripts" / "install-system-packages"


@pytest.fixture
def install(tmp_path):
    """Runs the script on a PATH of stubs, each of which prints how it was called."""

    def run(*packages, present, uid=0, manager_status=0):
        stubs = {name: f'echo ran {name} "$@"; exit {manager_status}' for name in present}
        stubs |= {"id": f"echo {uid}", "uname": "echo Linux", "env": 'shift; "$@"'}
        for name, body in stubs.items():
            (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
            (tmp_path / name).chmod(0o755)
        done = subprocess.run(
            [SCRIPT, *packages], env={"PATH": str(tmp_path)}, capture_output=True, text=True
        )
        return done.returncode, done.stderr

    return run


def test_nothing_happens_when_nothing_is_missing(install):
    assert install("bubblewrap", "tmux", present=["bwrap", "tmux", "apt-get", "sudo"], uid=1000) == (0, "")


def test_root_installs_only_what_is_missing_and_says_so(install):
    code, said = install("bubblewrap", "tmux", present=["tmux", "apt-get", "sudo"])
    assert code == 0 and said.startswith("Installing bubblewrap with apt-get\n")
    assert said.endswith("--no-install-recommends bubblewrap\n") and "sudo" not in said


def test_an_ordinary_user_goes_through_sudo(install):
    _, said = install("tmux", present=["dnf", "sudo"], uid=1000)
    assert "ran sudo dnf install --assumeyes tmux" in said


@pytest.mark.parametrize(
    ("machine", "cause"),
    [
        ({"present": ["apt-get"], "uid": 1000}, "there is no sudo"),
        ({"present": []}, "no known package manager"),
        ({"present": ["apk"], "manager_status": 1}, "apk failed"),
    ],
)
def test_a_failure_names_the_package_and_the_cause(install, machine, cause):
    code, said = install("tmux", **machine)
    assert code == 1 and "Cannot install tmux" in said and cause in said
