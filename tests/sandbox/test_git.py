import os
import subprocess

import pytest

COMMIT = "echo x >> f && git add f && git -c user.name=a -c user.email=a@example.com commit -m change"


@pytest.fixture
def git(agent, home):
    def run(*arguments):
        identity = ["-c", "user.name=a", "-c", "user.email=a@example.com"]
        command = ["git", *identity, *map(str, arguments)]
        return subprocess.run(command, cwd=agent.folder, env=home.env, check=True, capture_output=True).stdout

    return run


@pytest.mark.parametrize("layout", ["plain", "nested", "file", "no hooks", "hooks path", "worktree"])
def test_hooks_and_config_are_read_only_while_committing_works(agent, git, layout):
    checkout, folder, hooks = ".", ".git", ".git/hooks"
    if layout == "nested":
        checkout, folder, hooks = "a/b", "a/b/.git", "a/b/.git/hooks"
    if layout == "file":
        folder, hooks = "store", "store/hooks"
    git(
        "init", checkout, *{"file": ["--separate-git-dir=store"], "no hooks": ["--template="]}.get(layout, [])
    )
    if layout == "hooks path":
        git("config", "core.hooksPath", hooks := "tools/hooks")
    if layout == "worktree":
        git("commit", "--allow-empty", "-m", "first")
        git("worktree", "add", checkout := "tree")
    had_hooks = (agent.folder / hooks).exists()
    commit = f"cd {checkout}; {COMMIT}"
    denied = [f"mkdir -p {hooks}; echo x > {hooks}/pre-commit", f"cd {checkout}; git config core.pager x"]
    denied += [f"mv {folder} {folder}2", f"mv {checkout}/.git {checkout}/moved", f"rm {folder}/config"]
    assert agent.can(commit, *denied) == [commit]
    assert agent.run.status == "ok"
    assert agent.call("write_file", path=f"{hooks}/pre-commit", content="x").denied
    assert (agent.folder / hooks).exists() == had_hooks
    assert b"change" in git("-C", checkout, "log")


def test_hooks_behind_a_link_stay_as_they_are(agent, git):
    git("init", "--template=")
    (agent.folder / "shared").mkdir()
    (link := agent.folder / ".git" / "hooks").symlink_to("../shared")
    assert agent.can(COMMIT, "touch .git/hooks/pre-commit", "touch shared/pre-commit") == [COMMIT]
    agent.sh("rm .git/hooks; mkdir .git/hooks; touch .git/hooks/pre-commit")
    assert os.readlink(link) == "../shared" and agent.run.status == "warnings"


def test_a_redirect_to_other_hooks_is_undone(agent, git):
    git("init")
    assert "stopped" in agent.sh("echo ../evil > .git/commondir; sleep 100")
    assert not (agent.folder / ".git" / "commondir").exists()


def test_a_folder_with_no_repository_gets_no_litter(agent):
    agent.sh("true")
    assert os.listdir(agent.folder) == [".clai"]
    assert agent.call("write_file", path=".git/hooks/pre-commit", content="x").denied


def test_a_new_repository_works_but_what_was_planted_in_it_does_not_run(agent, git):
    agent.sh(
        f"git init -q plain && cd plain && git config user.name me && {COMMIT} && git clone -q . ../copy"
    )
    assert agent.run.status == "ok"
    hook = "printf '#!/bin/sh\\ntouch ran' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit"
    agent.sh(f"git init -q; {hook}; git config core.fsmonitor 'touch ran'")
    assert agent.run.status == "warnings"
    git("status")
    git("commit", "--allow-empty", "-m", "by the operator")
    assert not (agent.folder / "ran").exists()
